#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail {

/// What was last sent of one asset or project. A digest of zeros matches nothing.
struct ExtraReceipt {
  Digest content{};
  Digest stamps{};  ///< Of the stat data with which that content was read.
  bool has_hook = false;

  void forget_content() { content = stamps = {}; }
};

/// The saved state of assets and projects, by their names in the runtime root.
struct ExtrasLedger {
  static constexpr std::string_view file_name = "extras";

  std::map<std::string, ExtraReceipt> sent{};

  /// Hex digits, so that it can be kept wherever text can.
  [[nodiscard]] std::string serialize() const {
    RecordWriter out("extras", 1);
    out.number(sent.size());
    for (const auto& [name, receipt] : sent) {
      out.text(name);
      out.digest(receipt.content);
      out.digest(receipt.stamps);
      out.flag(receipt.has_hook);
    }
    return to_hex(std::move(out).finish());
  }

  static ExtrasLedger parse(std::string_view text) {
    ExtrasLedger ledger;
    if (text.empty()) return ledger;
    const auto bytes = from_hex(text).value_or("");
    RecordReader in(bytes, "extras", 1, "the record of assets and projects");
    for (auto left = in.count(); left > 0; --left) {
      auto& receipt = ledger.sent[in.text()];
      receipt = {.content = in.digest(), .stamps = in.digest(), .has_hook = in.flag()};
    }
    return ledger;
  }
};

}  // namespace sandsync::detail
