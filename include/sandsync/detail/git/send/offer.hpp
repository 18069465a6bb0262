#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/git/send/graph.hpp"

namespace sandsync::detail::git {

/// The host's refs that travel where their commits do: tags, origin's branches, and the upstream.
struct Names {
  struct Name {
    std::string ref{};
    std::string object{};
    std::string commit{};  ///< For a tag of anything else than a commit, the tag again.
  };

  std::vector<Name> all{};
  std::string upstream{};  ///< Its commit.
  bool upstream_is_local = false;
  std::string digest{};  ///< Of all that, and of the commit that a submodule's parent records.

  static Names read(const Repository& repository, const Head& head, const std::string& pinned) {
    const auto& git = repository.git();
    const auto upstream_ref = repository.config().get("branch." + head.branch() + ".merge")
                                  ? git.line({"for-each-ref", "--format=%(upstream)", head.ref})
                                  : "";
    Args command{"for-each-ref",
                 "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname) "
                 "%(if:equals=commit)%(type)%(then)%(object)%(end)%(end)",
                 "refs/tags", "refs/remotes/origin"};
    if (upstream_ref != head.ref) add_once(command, upstream_ref);
    const auto listing = git(command);
    Names names{.upstream_is_local = upstream_ref.starts_with("refs/heads/"),
                .digest = to_hex(sha256(pinned + upstream_ref + listing))};
    for (const auto& line : split(listing, '\n')) {
      const auto words = split(line, ' ');
      if (words.empty()) continue;
      names.all.push_back({words[0], words.at(1), words.back()});
      if (words[0] == upstream_ref) names.upstream = words[1];
    }
    return names;
  }
};

/// The commits and refs that a stage adds to a repository in the sandbox.
struct Offer {
  struct Request {
    Head head{};
    Args present{};  ///< Commits that the sandbox has.
    unsigned depth = 1;
    bool deepens = false;  ///< All of that depth goes, and not only what is new.
    bool has_new_names =
        false;             ///< Each name in that depth goes, and not only those on new commits.
    std::string pinned{};  ///< The commit that a parent repository records for this one.
    IsExcluded is_excluded{};
  };

  Graph graph{};
  Args present{};
  std::map<std::string, std::string> refs{};
  Args tag_objects{};
  std::string delta_base{};  ///< A commit of the sandbox's, against which files may go as deltas.
  bool is_first = false;     ///< The sandbox has had no offer yet.
  bool lacks_trees =
      false;  ///< Older commits stay home, since a partial clone has not their files.
  std::optional<std::string> cut_at{};  ///< An excluded file that keeps older commits home.

  static Offer make(const Repository& repository, const Names& names, const Request& request) {
    const auto& git = repository.git();
    const auto& [commit, ref] = request.head;
    Offer offer{.graph = missing_history(git, commit, request.present, request.depth),
                .present = request.present};
    if (commit.empty()) return offer;
    auto within = offer.graph;
    if (!request.present.empty() && (request.deepens || request.has_new_names))
      within.merge(recent_history(git, commit, request.depth));
    auto ahead = request.has_new_names ? upstream_commits(git, names, request, within) : Graph{};
    within.insert(ahead.begin(), ahead.end());
    offer.lacks_trees = repository.is_partial() && drop_treeless(git, within);
    offer.cut_at = cut_at_excluded(git, within, commit, request.is_excluded);
    if (request.deepens) offer.graph = within;
    if (within.contains(names.upstream)) offer.graph.merge(ahead);
    std::erase_if(offer.graph, [&](const auto& item) {
      return !within.contains(item.first) || (!request.deepens && holds(offer.present, item.first));
    });

    const auto& pinned = request.pinned;
    if (!pinned.empty() && !within.contains(pinned) && !holds(offer.present, pinned) &&
        !commits_among(git, {pinned}).empty() &&
        !excluded_file(repository, pinned, request.is_excluded)) {
      offer.graph.merge(recent_history(git, pinned, 1));
    }
    // `git submodule update` fetches a commit that no ref leads to.
    if (pinned != commit && (offer.graph.contains(pinned) || holds(offer.present, pinned)))
      offer.refs["refs/sandsync/pinned"] = pinned;
    for (const auto& name : names.all) {
      if (!within.contains(name.commit)) continue;
      offer.refs[name.ref] = name.object;
      if (name.object != name.commit) offer.tag_objects.push_back(name.object);
    }
    offer.refs["refs/remotes/" + host_branch(request.head)] = commit;
    return offer;
  }

  /// What the sandbox calls the host's HEAD.
  static std::string host_branch(const Head& head) {
    return "host/" + (head.ref.empty() ? "HEAD" : head.branch());
  }

 private:
  /// What the upstream has beyond HEAD, if that fits the depth and leads on from `within`.
  static Graph upstream_commits(const Git& git, const Names& names, const Request& request,
                                const Graph& within) {
    if (names.upstream.empty() || within.contains(names.upstream)) return {};
    auto ahead = read_graph(git, range_of({names.upstream}, {request.head.commit}),
                            request.depth == 0 ? 0 : std::size_t{request.depth} + 1);
    const auto joins = [&](const Graph::value_type& item) {
      return std::ranges::any_of(item.second, [&](const auto& id) { return within.contains(id); });
    };
    const bool fits = request.depth == 0 || ahead.size() <= request.depth;
    return fits && std::ranges::any_of(ahead, joins) ? ahead : Graph{};
  }
};

}  // namespace sandsync::detail::git
