#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/tree/host_roots.hpp"

namespace sandsync::detail {

/// Whether two names mean one file on the host. The filesystem itself is asked, since each has its
/// own idea of letter case and Unicode form; where it cannot be, names that look alike are the
/// same.
class NameComparer {
 public:
  /// `directory` is absolute. Neither it nor the names need exist.
  bool is_same(const std::string& directory, std::string_view known, std::string_view name) {
    if (known == name) return true;
    if (!look_alike(known, name)) return false;
    const auto [answer, is_new] =
        answers_.try_emplace({join_path(directory, known), std::string(name)}, true);
    if (is_new) unless_refused([&, &same = answer->second] { same = ask(directory, known, name); });
    return answer->second;
  }

 private:
  /// True for every pair that some filesystem confuses, and for few others.
  static bool look_alike(std::string_view known, std::string_view name) {
    const auto is_wide = [](char byte) { return static_cast<unsigned char>(byte) > 0x7F; };
    std::array<std::string, 2> plain{folded(known), folded(name)};
    const auto wide =
        std::ranges::count_if(plain, [&](auto& text) { return std::erase_if(text, is_wide) != 0; });
    // Windows' filesystems drop final dots and spaces, and have short names such as `GITHOO~1`.
    for (auto& text : plain) text.erase(text.find_last_not_of(". ") + 1);
    const bool is_short = name.size() <= 12 && name.find("~1") != std::string_view::npos;
    return wide == 2 || is_short || plain[0] == plain[1];
  }

  static bool ask(const std::string& directory, std::string_view known, std::string_view name) {
    const auto nearest = nearest_directory(directory);
    const Dir home = Dir::open(nearest);
    if (nearest == directory && (home.has(known) || home.has(name))) {
      const auto listed = home.names();
      const auto is_listed = [&](auto text) { return std::ranges::binary_search(listed, text); };
      return home.has(known) && home.has(name) && !(is_listed(known) && is_listed(name));
    }
    const TempDir trial(nearest, temporary_prefix);
    const Dir inside = Dir::open(trial.path());
    inside.make_dir(known);
    return inside.has(name);
  }

  std::map<std::pair<std::string, std::string>, bool> answers_;
};

}  // namespace sandsync::detail
