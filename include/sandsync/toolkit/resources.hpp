#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/tree/names.hpp"
#include "sandsync/protocol/error.hpp"

namespace sandsync {

/// What a sandbox asks for. The factory is what grants and enforces it.
struct Resources {
  std::uint32_t millicpus = 0;       ///< 1000 is one CPU; zero leaves it to the factory.
  std::uint64_t memory_bytes = 0;    ///< Zero leaves it to the factory.
  std::vector<std::string> hosts{};  ///< Names that it may reach, or `*.DOMAIN` for all under one.

  bool operator==(const Resources&) const = default;
};

/// The most that one sandbox may ask for. What is unset has no ceiling.
struct ResourceCeilings {
  std::optional<std::uint32_t> millicpus{};
  std::optional<std::uint64_t> memory_bytes{};
  std::optional<std::vector<std::string>> hosts{};  ///< As in `Resources`; empty allows none.
};

namespace detail {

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
inline Resources granted(Resources request, const ResourceCeilings& ceilings) {
  std::vector<Problem> problems;
  const auto check = [&](const std::string& name, auto& amount, const auto& ceiling) {
    if (!ceiling) return;
    if (amount == 0) amount = *ceiling;
    if (amount <= *ceiling) return;
    problems.push_back({name, name + " is " + std::to_string(amount) + ", above the ceiling of " +
                                  std::to_string(*ceiling)});
  };
  check("millicpus", request.millicpus, ceilings.millicpus);
  check("memory_bytes", request.memory_bytes, ceilings.memory_bytes);
  for (const auto& host : request.hosts) {
    if (!is_host_pattern(host)) {
      problems.push_back({"hosts", in_quotes(host) + " is not a host name"});
    } else if (ceilings.hosts && !allows_host(*ceilings.hosts, host)) {
      problems.push_back({"hosts", "the host " + in_quotes(host) + " is not allowed"});
    }
  }
  if (problems.empty()) return request;
  throw Error(Errc::limit_exceeded, "the requested resources are refused",
              {.problems = std::move(problems)});
}

}  // namespace detail
}  // namespace sandsync
