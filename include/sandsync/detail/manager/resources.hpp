#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/names.hpp"
#include "sandsync/toolkit/manager_options.hpp"

namespace sandsync::detail {

inline bool is_host_pattern(std::string_view host) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  if (host.starts_with("*.")) host.remove_prefix(2);
  return !host.empty() && host.find_first_not_of(allowed) == std::string_view::npos &&
         !host.starts_with('.') && !host.starts_with('-') && !host.ends_with('.') &&
         host.find("..") == std::string_view::npos;
}

inline bool allows_host(const std::vector<std::string>& patterns, std::string_view host) {
  const auto name = folded(host);
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return pattern.starts_with("*.") ? name.ends_with(folded(pattern.substr(1)))
                                     : name == folded(pattern);
  });
}

/// The request, with each amount that it leaves open set to its ceiling. Throws one
/// `limit_exceeded` that lists every violation.
inline Resources check_resources(Resources request, const ResourceCeilings& ceilings) {
  ProblemList problems;
  const auto check = [&](const std::string& name, auto& amount, const auto& ceiling) {
    if (!ceiling) return;
    if (amount == 0) amount = *ceiling;
    if (amount <= *ceiling) return;
    problems.add(Errc::limit_exceeded, name,
                 name + " is " + std::to_string(amount) + ", above the ceiling of " +
                     std::to_string(*ceiling));
  };
  check("millicpus", request.millicpus, ceilings.millicpus);
  check("memory_bytes", request.memory_bytes, ceilings.memory_bytes);
  for (const auto& host : request.hosts) {
    if (!is_host_pattern(host)) {
      problems.add(Errc::limit_exceeded, "hosts", in_quotes(host) + " is not a host name");
    } else if (ceilings.hosts && !allows_host(*ceilings.hosts, host)) {
      problems.add(Errc::limit_exceeded, "hosts",
                   "the host " + in_quotes(host) + " is not allowed");
    }
  }
  problems.throw_if_any("the requested resources are refused");
  return request;
}

}  // namespace sandsync::detail
