#pragma once

#include "sandsync/store/store.hpp"
#include "sandsync/store/via_options.hpp"
#include "sandsync/transport/transport.hpp"

namespace SANDSYNC_NAMESPACE {

/// The same transport, with large uploads and replies going through a store: the sandbox moves
/// them with its `curl` or `wget`, by presigned URL, and needs no credentials. Uploads are named
/// by content and stay under `<prefix>/via/sha256`, so that equal ones are stored once.
///
/// If the sandbox cannot use the store, bytes go through `transport` after all, and `on_warning`
/// is told. If the host cannot, that is an error. No error or warning holds a URL.
SANDSYNC_DECL Transport via(const Transport& transport, StoreLocation location,
                            ViaOptions options = {});

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/via.ipp"
#endif
