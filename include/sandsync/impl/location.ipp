#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/json/reader.hpp"
#include "sandsync/detail/toolkit/path_script.hpp"
#include "sandsync/detail/toolkit/tree_copy.hpp"
#include "sandsync/detail/tree/host_roots.hpp"
#include "sandsync/toolkit/location.hpp"

namespace sandsync::detail {

/// A candidate, taken apart.
struct LocationText {
  std::string text{};
  LocationSource source = LocationSource::local;
  std::string name{};                  ///< A path or a key.
  std::optional<std::size_t> entry{};  ///< Of a list of snapshots; nothing for the last.
};

inline void take_snapshot_selector(LocationText& location) {
  if (const auto open = location.name.find('['); open != std::string::npos) {
    const auto selector = location.name.substr(open + 1);
    location.name.erase(open);
    if (selector == "first]") {
      location.entry = 0;
    } else if (selector.ends_with(']')) {
      location.entry = parse_number<std::size_t>(selector.substr(0, selector.size() - 1));
    }
    if (!location.entry && selector != "last]") {
      fail(Errc::invalid_argument, location.text, "must end in [first], [last] or [N], from 0");
    }
  }
  if (location.name.empty()) location.name = "repo_snapshots";
}

inline LocationText parse_location(const std::string& text, LocationSource otherwise) {
  constexpr std::array<std::pair<std::string_view, LocationSource>, 4> prefixes{
      {{"local:", LocationSource::local},
       {"sandbox:", LocationSource::sandbox},
       {"metadata:", LocationSource::metadata},
       {"snapshot:", LocationSource::snapshot}}};
  LocationText location{.text = text, .source = otherwise, .name = text};
  for (const auto& [prefix, source] : prefixes) {
    if (text.starts_with(prefix)) location = {text, source, text.substr(prefix.size())};
  }
  if (location.source == LocationSource::snapshot) take_snapshot_selector(location);
  if (text.empty() || location.name.empty() || text.find('\0') != std::string::npos) {
    fail(Errc::invalid_argument, text, "is not a location: it needs a path or a key");
  }
  return location;
}

/// Looks candidates up. A miss throws `not_found` or `invalid_argument`.
class LocationSearch {
 public:
  using Found = decltype(Location::content);

  explicit LocationSearch(const LocationContext& context)
      : context_(&context), metadata_(context.metadata, "the metadata") {
    static_cast<void>(metadata_.root().object());
    metadata_.throw_if_failed();
  }

  Found find(const LocationText& location) {
    switch (location.source) {
      case LocationSource::local: return on_host(location.name);
      case LocationSource::sandbox: return in_sandbox(location.name);
      case LocationSource::metadata: return in_metadata(location.name);
      case LocationSource::snapshot: break;
    }
    return in_sandbox(snapshot_path(location));
  }

 private:
  [[nodiscard]] Found on_host(const std::string& name) const {
    if (name.empty() || name.find('\0') != std::string::npos) {
      fail(Errc::invalid_argument, name, "is not a path");
    }
    auto path = resolve_path(name.starts_with('/') ? name : join_path(context_->host_dir, name));
    const auto kind = status_through_links(path).kind;
    if (kind == EntryKind::absent) fail(Errc::not_found, path, "does not exist");
    if (kind != EntryKind::directory) fail(Errc::invalid_argument, path, "is not a directory");
    return Location::OnHost{std::move(path)};
  }

  [[nodiscard]] Found in_sandbox(const std::string& path) const {
    if (!context_->sandbox) throw Error(Errc::not_found, "no sandbox was given");
    const auto& sandbox = *context_->sandbox;
    const auto& options = sandbox.options();
    const auto real = run_on_path(sandbox.transport(), options, path, sh::toolkit::print_directory);
    return Location::InSandbox{sandbox,
                               sandbox.resolve(admit_path(relative_to(real, ""), options.limits))};
  }

  JsonValue value_of(const std::string& key) {
    auto value = metadata_.root().object().optional(key);
    if (!value.present()) fail(Errc::not_found, key, "is not in the metadata");
    return value;
  }

  Found in_metadata(const std::string& key) {
    const auto value = value_of(key);
    if (value.is_string()) return on_host(*value.string());
    if (!value.is_object()) fail(Errc::invalid_argument, key, "is neither a path nor a file map");
    FileMap files;
    for (const auto& [path, content] : value.object().fields()) {
      if (!content.is_string() || !files.emplace(path, *content.string()).second) {
        fail(Errc::invalid_argument, path, "must be in the file map once, with a string");
      }
    }
    check_file_map(files);
    return files;
  }

  std::string snapshot_path(const LocationText& location) {
    const auto value = value_of(location.name);
    if (!value.is_array()) fail(Errc::invalid_argument, location.name, "is not a list");
    const auto entries = value.array();
    const auto at = location.entry.value_or(entries.size() - 1);
    if (at >= entries.size()) {
      fail(Errc::not_found, location.name, "has " + std::to_string(entries.size()) + " entries");
    }
    const auto path = entries[at].is_object() ? entries[at].object().optional("path") : entries[at];
    if (!path.is_string() || path.string()->empty()) {
      fail(Errc::invalid_argument, location.name, "has no path in entry " + std::to_string(at));
    }
    return *path.string();
  }

  const LocationContext* context_;
  JsonDocument metadata_;
};

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL Location resolve_location(const std::vector<std::string>& candidates,
                                        const LocationContext& context) {
  if (candidates.empty()) throw Error(Errc::invalid_argument, "no location was given");
  std::vector<detail::LocationText> locations;
  locations.reserve(candidates.size());
  for (const auto& text : candidates) {
    locations.push_back(detail::parse_location(text, context.default_source));
  }
  detail::LocationSearch search(context);
  std::vector<Problem> attempts;
  for (const auto& location : locations) {
    try {
      return {location.text, search.find(location)};
    } catch (const Error& error) {
      const auto code = error.errc();
      if (code != Errc::not_found && code != Errc::invalid_argument && code != Errc::not_confined) {
        throw;
      }
      attempts.push_back({location.text, location.text + " (" + error.what() + ")"});
    }
  }
  throw Error(Errc::not_found, "no location resolves", {.problems = std::move(attempts)});
}

SANDSYNC_DECL LocalDirectory::LocalDirectory(const Location& location) {
  if (const auto* host = std::get_if<Location::OnHost>(&location.content)) {
    path_ = host->path;
    return;
  }
  made_ = std::make_shared<detail::TempDir>();
  path_ = *made_ / "tree";
  if (const auto* files = std::get_if<FileMap>(&location.content)) {
    detail::check_file_map(*files);
    detail::write_file_map(*files, detail::Dir::create(path_));
  } else {
    const auto& remote = std::get<Location::InSandbox>(location.content);
    skipped_ = copy_from_sandbox(remote.sandbox, remote.path, path_).skipped;
  }
}

SANDSYNC_DECL OperationResult copy_to_sandbox(const Location& location, const Sandbox<>& sandbox,
                                              const std::string& path,
                                              const TreeCopyOptions& options) {
  if (const auto* remote = std::get_if<Location::InSandbox>(&location.content)) {
    return detail::relay_tree(remote->sandbox, remote->path, sandbox, path, options);
  }
  return copy_to_sandbox(LocalDirectory(location).path(), sandbox, path, options);
}

}  // namespace SANDSYNC_NAMESPACE
