#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/state.hpp"
#include "sandsync/detail/git/repo/used_paths.hpp"
#include "sandsync/detail/inbound/same_name.hpp"
#include "sandsync/detail/os/parallel.hpp"

namespace sandsync::detail {

/// The paths that the host's git would run or obey, for each repository at, above or below a root.
class GitPaths {
 public:
  enum class Use : std::uint8_t {
    none,
    passed,  ///< Git goes through it on the way to such a path, so it must not become a link.
    obeyed,
  };

  /// `root` is resolved, and `below` are the tops of repositories, relative to it. A user may have
  /// named the root through a link, which then lies in repositories of its own.
  GitPaths(std::string root, const std::vector<std::string>& below, const std::stop_token& stop,
           const std::string& named_as = {})
      : root_(std::move(root)) {
    auto tops = below;
    for (auto& top : tops) top = join_path(root_, top);
    for (auto top :
         {root_, std::filesystem::absolute(named_as.empty() ? root_ : named_as).string()}) {
      for (; top != "/"; top.resize(parent_path(top).size()))
        git::add_once(tops, resolve_path(top));
    }
    tops.emplace_back("/");
    std::mutex mutex;
    parallel_for(
        tops.size(),
        [&](std::size_t index) {
          const auto used = ask(tops[index], index < below.size(), stop);
          const std::lock_guard lock(mutex);
          for (const auto& path : used) add(path);
        },
        below.empty() ? 1 : worker_count());
  }

  /// For a path relative to the root.
  Use use_of(std::string_view path) {
    return top_.children.empty() ? Use::none : use_of(top_, "/", join_path(root_.substr(1), path));
  }

 private:
  struct Node {
    std::string name{};
    bool obeyed = false;
    std::vector<Node> children{};
  };

  /// A repository below whose settings git cannot read is left alone altogether.
  static std::vector<std::string> ask(const std::string& top, bool is_below,
                                      const std::stop_token& stop) {
    try {
      const auto repository = git::Repository::at(top, stop);
      return repository ? git::used_paths(*repository) : std::vector<std::string>{};
    } catch (const Error& error) {
      if (!is_below || error.errc() != Errc::git_failed) throw;
      return {top};
    }
  }

  Node& node_at(std::string_view path) {
    Node* node = &top_;
    for (path.remove_prefix(1); !path.empty();) {
      const auto name = take_until(path, '/');
      const auto found = std::ranges::find(node->children, name, &Node::name);
      node = found != node->children.end() ? &*found
                                           : &node->children.emplace_back(Node{std::string(name)});
    }
    return *node;
  }

  /// Resolves a path as the kernel would. Each link on the way is obeyed too, even a dangling one.
  void add(std::string todo) {
    constexpr int most_hops = 40;
    std::string at = "/";
    std::string_view rest = todo;
    for (int hops = 0; !rest.empty() && hops <= most_hops;) {
      const auto name = take_until(rest, '/');
      if (name == "..") at.resize(parent_path(at).size());
      if (name.empty() || name == "." || name == "..") continue;
      const auto next = join_path(at, name);
      std::error_code is_no_link;
      const auto target = std::filesystem::read_symlink(next, is_no_link).string();
      node_at(next).obeyed |= !is_no_link;
      if (is_no_link) {
        at = next;
        continue;
      }
      if (target.starts_with('/')) at = "/";
      todo = target + "/" + std::string(rest);
      rest = todo;
      ++hops;
    }
    node_at(at).obeyed = true;
  }

  Use use_of(const Node& node, const std::string& directory, std::string_view rest) {
    if (node.obeyed) return Use::obeyed;
    if (rest.empty()) return Use::passed;
    const auto name = take_until(rest, '/');
    auto most = Use::none;
    for (const auto& child : node.children) {
      if (!names_.is_same(directory, child.name, name)) continue;
      most = std::max(most, use_of(child, join_path(directory, name), rest));
    }
    return most;
  }

  std::string root_;
  Node top_;
  NameComparer names_;
};

}  // namespace sandsync::detail
