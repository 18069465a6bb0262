#include "support/model.hpp"

#include "support/hindered.hpp"

BOOST_AUTO_TEST_SUITE(model)
using namespace sandsync;
using namespace sandsync::test;

/// Random edits on both sides, commands and faults. The model checks each step.
class Walk {
 public:
  Walk(Hindered& way, unsigned seed) : way_(&way), model_(way.transport), random_(seed) {
    for (int files = 0; files < 6; ++files) model_.write(Model::host, any_path());
    model_.must([&] { return model_.staged.stage(); });
    model_.settle();
  }

  void step() {
    while (way_->runner.held() != 0 && below(3) == 0) deliver_late();
    const auto kind = below(103);
    if (kind >= 100) return fork();
    if (kind >= 55 && kind < 62) return use_revisions(kind - 55);
    if (kind < 62) return edit(below(2) == 0 ? Model::host : Model::box);
    if (kind < 90) return sync(kind < 76);
    if (kind < 93) return undo();
    if (kind < 99) return note("settle"), model_.settle();
    note("recycle");
    model_.recycle();
    const auto failure = model_.attempt([&] { return model_.staged.restore(); });
    BOOST_REQUIRE(failure && failure->errc() == Errc::sandbox_lost);
    perhaps_hindered([&] { return model_.staged.stage(); }, true);
    model_.must([&] { return model_.staged.stage(); });
    overtaken_ = way_->runner.held();
  }

  void finish() {
    model_.settle();
    overtaken_ = way_->runner.held();
    while (way_->runner.held() != 0) deliver_late();
  }

 private:
  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  static void note(const std::string& text) {
    if (setting("SANDSYNC_MODEL_TRACE", 0) == 1) std::cerr << text << '\n';
  }

  std::string any_path() {
    std::string path(1, static_cast<char>('a' + below(6)));
    for (auto depth = below(3); depth > 0; --depth) path += below(2) == 0 ? "/x" : "/y";
    return path;
  }

  void edit(Model::Side side) {
    auto path = any_path();
    const auto tree = model_.tree(side);
    if (!tree.empty() && below(2) == 0) {
      const auto& known = std::next(tree.begin(), below(static_cast<unsigned>(tree.size())))->first;
      if (!contains(known, ".sandsync")) path = known;
    }
    const auto kind = below(10);
    const auto other = any_path();
    static constexpr std::array verbs{"write",  "write", "write", "write", "write",
                                      "remove", "link",  "mkdir", "chmod", "move"};
    note(std::string(side == Model::host ? "host " : "box ") + verbs.at(kind) + " " + path +
         (kind == 9 ? " " + other : ""));
    if (kind < 5) model_.write(side, path);
    if (kind == 5) model_.remove(side, path);
    if (kind == 6) model_.link(side, path);
    if (kind == 7) model_.make_directory(side, path);
    if (kind == 8) model_.toggle_mode(side, path);
    if (kind == 9) model_.move(side, path, other);
  }

  /// A request that a later command has overtaken must do nothing. Any other is only slow.
  void deliver_late() {
    const auto index = below(static_cast<unsigned>(way_->runner.held()));
    note("late request " + std::to_string(index));
    const auto before = model_.tree(Model::box);
    model_.before_command();
    way_->runner.deliver_held(index);
    model_.check();
    if (index >= overtaken_) return;
    --overtaken_;
    BOOST_REQUIRE_MESSAGE(model_.tree(Model::box) == before, "a late request changed the sandbox");
  }

  /// The sandbox and a snapshot of it are used in turn, until a restore finds one to be a fork.
  void fork() {
    note("snapshot");
    model_.take_snapshot();
    const auto& staged = model_.staged;
    for (int turn = 0; turn < 2; ++turn) {
      for (auto left = below(4); left > 0; --left) {
        edit(below(4) == 0 ? Model::host : Model::box);
        const auto kind = below(4);
        if (kind == 0) sync(below(2) == 0);
        if (kind == 1) note("diff"), model_.must([&] { return staged.workspace().diff(); });
      }
      note("resume the other fork");
      model_.swap_with_snapshot();
      // A failed stage's temporaries are swept only from the fork that the next command meets.
      staged.box("find . -name '.sandsync-tmp-*' -delete");
      const auto failure = model_.attempt([&] { return staged.restore(); });
      if (!failure) continue;
      BOOST_REQUIRE_MESSAGE(failure->errc() == Errc::sandbox_lost, failure->what());
      model_.expect_sandbox_saved();
      model_.expect_displacement();
      model_.must([&] { return staged.stage(); });
      break;
    }
    note("settle");
    model_.settle();
  }

  void sync(bool inward) {
    static constexpr std::array policies{OnConflict::keep_both, OnConflict::keep_both,
                                         OnConflict::host, OnConflict::sandbox};
    const auto choice = below(4);
    const auto policy = policies.at(choice);
    note((inward ? "stage, policy " : "restore, policy ") + std::to_string(choice));
    const auto& staged = model_.staged;
    const auto [failure, hindered] = perhaps_hindered([&] {
      return inward ? staged.stage({.on_conflict = policy})
                    : staged.restore({.on_conflict = policy});
    });
    BOOST_REQUIRE_MESSAGE(hindered || !failure, (failure ? failure->what() : ""));
    if (!failure) overtaken_ = way_->runner.held();
  }

  void use_revisions(unsigned kind) {
    auto workspace = model_.staged.workspace();
    const auto all = workspace.log().revisions;
    const auto number = all.at(below(static_cast<unsigned>(all.size()))).number;
    static constexpr std::array verbs{"save",      "save",        "replace",       "stage from",
                                      "rewind to", "take host's", "take sandbox's"};
    note(verbs.at(kind) + (" " + std::to_string(number)));
    if (kind >= 2) model_.expect_displacement();
    const auto [failure, hindered] = perhaps_hindered([&] {
      if (kind < 2) return workspace.save();
      if (kind == 2) return workspace.stage({.replace = true});
      if (kind == 3) return workspace.stage({.from = number});
      if (kind == 4) return workspace.rewind({.to = number});
      return workspace.resolve({.take = kind == 5 ? Side::host : Side::sandbox});
    });
    BOOST_REQUIRE_MESSAGE(hindered || !failure, (failure ? failure->what() : ""));
  }

  void undo() {
    note("undo");
    model_.expect_nothing_exact();
    const auto [failure, hindered] =
        perhaps_hindered([&] { return model_.staged.workspace().undo(); });
    if (hindered || !failure) return;
    BOOST_REQUIRE_MESSAGE(failure->errc() == Errc::not_found || failure->errc() == Errc::conflict,
                          failure->what());
  }

  enum class Fault : std::uint8_t {
    none,
    lost_request,
    lost_reply,
    host_error,
    lasting_host_error,
    late_call,
    doubled_calls,
  };

  Fault draw_fault(bool only_late) {
    using enum Fault;
    constexpr std::array any{lost_request, lost_reply,    host_error, lasting_host_error,
                             late_call,    doubled_calls, none,       none,
                             none,         none};
    constexpr std::array late{late_call, doubled_calls, none};
    return only_late ? late.at(below(late.size())) : any.at(below(any.size()));
  }

  /// The local transport makes no calls, so only the host's errors reach it.
  std::pair<std::optional<Error>, bool> perhaps_hindered(const std::function<Report()>& command,
                                                         bool only_late = false) {
    using enum Fault;
    using testing::Loss;
    const auto fault = draw_fault(only_late);
    const auto call = 1 + below(4);
    const auto first = static_cast<int>(1 + below(below(2) == 0 ? 120 : 400));
    if (fault == lost_request || fault == lost_reply) {
      note("  losing call " + std::to_string(call) + (fault == lost_reply ? "'s reply" : ""));
      way_->runner.reset({call, fault == lost_request ? Loss::request : Loss::reply});
    } else if (fault == late_call) {
      note("  delaying call " + std::to_string(call));
      way_->runner.reset({call, Loss::delayed});
    } else if (fault == doubled_calls) {
      note("  doubling each call");
      way_->runner.reset({.hold_copies = true});
    }
    const auto failure = model_.attempt([&] {
      if (fault != host_error && fault != lasting_host_error) return command();
      note("  failing host operation " + std::to_string(first));
      const HostOperations faults([&](int number, std::string_view) {
        const bool fails = number == first || (fault == lasting_host_error && number > first);
        return fails ? (first % 2 == 0 ? ENOSPC : EIO) : 0;
      });
      return command();
    });
    way_->runner.reset();
    if (failure) note(std::string("  ") + failure->what());
    return {failure, fault != none && fault != doubled_calls};
  }

  Hindered* way_;
  Model model_;
  std::mt19937 random_;
  std::size_t overtaken_ =
      0;  ///< How many of the oldest held requests a later command has followed.
};

/// Walks are short, so that one which fails can be followed by hand.
void take_walks(Hindered& way, unsigned usual_steps, unsigned parity) {
  constexpr unsigned length = 50;
  const auto first = setting("SANDSYNC_MODEL_SEED", 1);
  const auto walks = setting("SANDSYNC_MODEL_STEPS", usual_steps) / length;
  for (unsigned seed = first; seed < first + walks; ++seed) {
    if (seed % 2 != parity) continue;
    BOOST_TEST_CONTEXT("with SANDSYNC_MODEL_SEED=" << seed) {
      Walk walk(way, seed);
      for (unsigned step = 0; step < length; ++step) walk.step();
      walk.finish();
    }
  }
}

BOOST_AUTO_TEST_CASE(no_version_vanishes_unreported_in_a_random_walk) {
  // With an odd seed a lost call is tried again, and with an even one it fails the command.
  for (const unsigned retries : {0U, 1U}) {
    on_every_hindered({.retries = retries}, [&](Hindered& way) {
      take_walks(way, way.is_local() ? 1000 : 100, retries);
    });
  }
}

BOOST_AUTO_TEST_SUITE_END()
