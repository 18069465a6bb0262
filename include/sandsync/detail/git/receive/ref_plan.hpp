#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/index.hpp"
#include "sandsync/detail/git/repo/index_lock.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail::git {

struct RefValue {
  std::string commit{};
  bool checked_out = false;
};
using Refs = std::map<std::string, RefValue, std::less<>>;

/// The refs that are, or are under, one of `prefixes`.
inline Refs read_refs(const Git& git, const Args& prefixes) {
  Args args{"for-each-ref",
            "--format=%(refname) %(objectname) %(if)%(worktreepath)%(then)out%(end)"};
  args.insert(args.end(), prefixes.begin(), prefixes.end());
  Refs refs;
  for (const auto& line : split(git(args), '\n')) {
    const auto words = split(line, ' ');
    refs[words.at(0)] = {.commit = words.at(1), .checked_out = words.size() > 2};
  }
  return refs;
}

inline std::string commit_at(const Refs& refs, std::string_view ref) {
  const auto found = refs.find(ref);
  return found != refs.end() ? found->second.commit : "";
}

/// What the reflog says of a ref's last move.
inline std::string last_note(const Git& git, const std::string& ref) {
  const auto entry =
      git.attempt({"log", "-g", "-1", "--no-show-signature", "--format=%gs", ref, "--"}, {}, 128);
  return chomp(entry.value_or(""));
}

/// "" stands for no such ref.
struct RefMove {
  std::string ref{};
  std::string before{};
  std::string after{};

  /// False if the ref is at neither end.
  [[nodiscard]] bool apply(const Git& git, const std::string& note = "sandsync") const {
    const auto now = ref.empty() ? after : commit_at(read_refs(git, {ref}), ref);
    if (now == before && now != after)
      git({"update-ref", "--create-reflog", "-m", note, "--no-deref", ref, after, before});
    return now == before || now == after;
  }
};

/// What a restore does to the refs and the index of one repository of the host. Its objects are in
/// the repository already.
struct RefPlan {
  Head before{};
  Head after{};
  std::string branch_before{};  ///< Where `after.ref` pointed; "" if it is new.
  Changes index{};
  std::map<std::string, std::string> kept{};  ///< Refs under `refs/sandsync/`, and their commits.
  std::string rescue_ref{};  ///< Gets `after.commit` if HEAD moved before the plan was applied.
  RefMove other{};           ///< A branch that HEAD is not on afterwards.
  std::string directory{};   ///< The repository's top, relative to the workspace.

  [[nodiscard]] bool moves_head_or_index() const { return before != after || !index.empty(); }
  [[nodiscard]] bool is_empty() const { return !moves_head_or_index() && kept.empty(); }

  /// Does whatever part is not done yet. Returns false, leaving HEAD and the index alone and the
  /// commits at `rescue_ref`, if the user moved HEAD or the branch meanwhile.
  [[nodiscard]] bool apply(const Repository& repository) const {
    const auto& git = repository.git();
    std::string updates;
    for (const auto& [ref, commit] : kept) updates += "update " + ref + " " + commit + "\n";
    if (!updates.empty()) git({"update-ref", "--no-deref", "--stdin"}, updates);
    if (before != after &&
        !move_head(repository, before, after, branch_before, after.commit, after.ref)) {
      if (git.attempt({"merge-base", "--is-ancestor", after.commit, "HEAD"}, {}, 128)) return true;
      git({"update-ref", "--no-deref", rescue_ref, after.commit});
      return false;
    }
    change_index(repository, &EntryChange::before, &EntryChange::after);
    static_cast<void>(other.apply(git));
    return true;
  }

  /// Whether `undo` would discard no later commit or checkout.
  [[nodiscard]] bool can_undo(const Repository& repository) const {
    if (before == after) return true;
    const auto now = repository.head();
    return now == after || now == before;
  }

  /// Takes HEAD, the branch and the index back; it can be repeated. Kept refs stay, and the
  /// commits that the branch loses get `rescue_ref`. False if the user moved HEAD meanwhile.
  [[nodiscard]] bool undo(const Repository& repository) const {
    static_cast<void>(RefMove{other.ref, other.after, other.before}.apply(repository.git()));
    if (before != after) {
      if (!after.commit.empty())
        repository.git()({"update-ref", "--no-deref", rescue_ref, after.commit});
      if (!move_head(repository, after, before, after.commit, branch_before, after.ref))
        return false;
    }
    change_index(repository, &EntryChange::after, &EntryChange::before);
    return true;
  }

  /// Waits a little for another git, such as an editor's, to let go of the index. Without this,
  /// HEAD could move and leave the index behind.
  void await_index(const Repository& repository) const {
    if (!index.empty()) static_cast<void>(IndexLock(repository));
  }

  void write(RecordWriter& out) const {
    for (const auto* text :
         {&before.commit, &before.ref, &after.commit, &after.ref, &branch_before, &rescue_ref}) {
      out.text(*text);
    }
    out.number(index.size());
    for (const auto& [path, change] : index) {
      for (const auto* text : {&path, &change.before, &change.after}) out.text(*text);
    }
    out.number(kept.size());
    for (const auto& [ref, commit] : kept) {
      out.text(ref);
      out.text(commit);
    }
    for (const auto* text : {&other.ref, &other.before, &other.after, &directory}) out.text(*text);
  }

  static RefPlan read(RecordReader& in) {
    RefPlan plan{.before = {in.text(), in.text()},
                 .after = {in.text(), in.text()},
                 .branch_before = in.text()};
    plan.rescue_ref = in.text();
    for (auto left = in.count(); left > 0; --left) {
      auto& change = plan.index[in.text()];
      change = {.before = in.text(), .after = in.text()};
    }
    for (auto left = in.count(); left > 0; --left) {
      auto& commit = plan.kept[in.text()];
      commit = in.text();
    }
    if (in.version() == 1) return plan;
    plan.other = {in.text(), in.text(), in.text()};
    plan.directory = in.text();
    return plan;
  }

 private:
  /// Takes HEAD from `from` to `to`, and `branch`, if there is one, from `old_tip` to `new_tip`.
  /// False, with nothing changed, when they are neither at the start nor on the way.
  static bool move_head(const Repository& repository, const Head& from, const Head& to,
                        const std::string& old_tip, const std::string& new_tip,
                        const std::string& branch) {
    const auto& git = repository.git();
    const auto now = repository.head();
    const auto tip = branch.empty() ? new_tip : commit_at(read_refs(git, {branch}), branch);
    if ((now != from && now != to) || (tip != old_tip && tip != new_tip)) return false;
    const auto move_branch = [&] {
      if (tip == new_tip) return;
      git(new_tip.empty() ? Args{"update-ref", "-d", branch, tip}
                          : Args{"update-ref", "-m", "sandsync", branch, new_tip, tip});
    };
    // HEAD never names a branch that is at the wrong commit.
    if (to.ref == branch) move_branch();
    if (now != to && to.ref.empty()) {
      git({"update-ref", "-m", "sandsync", "--no-deref", "HEAD", to.commit, from.commit});
    } else if (now.ref != to.ref) {
      git({"symbolic-ref", "-m", "sandsync", "HEAD", to.ref});
    }
    if (to.ref != branch) move_branch();
    return true;
  }

  /// An entry that the user has staged since stays.
  void change_index(const Repository& repository, std::string EntryChange::* from,
                    std::string EntryChange::* to) const {
    if (index.empty()) return;
    IndexLock::remove_stale(repository);
    const auto now = Index::read(repository.git());
    Entries entries;
    for (const auto& [path, change] : index) {
      if (entry_at(now.entries, path) == change.*from) entries[path] = change.*to;
    }
    if (entries.empty()) return;
    IndexLock(repository)
        .change({"update-index", "-z", "--index-info"}, index_info(repository, entries));
  }
};

/// "" for no plans. Version 1 holds just one, for the top.
inline std::string serialize_plans(const std::vector<RefPlan>& plans) {
  if (plans.empty()) return {};
  RecordWriter out("refs", 2);
  out.number(plans.size());
  for (const auto& plan : plans) plan.write(out);
  return std::move(out).finish();
}

inline std::vector<RefPlan> parse_plans(std::string_view bytes) {
  if (bytes.empty()) return {};
  RecordReader in(bytes, "refs", 2, "the journal's git part");
  std::vector<RefPlan> plans(in.version() == 1 ? 1 : in.count());
  for (auto& plan : plans) plan = RefPlan::read(in);
  return plans;
}

/// Visits each of the serialized plans whose repository is still there.
inline void for_each_plan(std::string_view bytes, const std::string& host_dir,
                          const std::function<void(const RefPlan&, const Repository&)>& visit) {
  for (const auto& plan : parse_plans(bytes)) {
    if (const auto repository =
            Repository::with_top(join_path(resolve_path(host_dir), plan.directory)))
      visit(plan, *repository);
  }
}

}  // namespace sandsync::detail::git
