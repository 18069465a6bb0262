#pragma once

// sandsync is header-only unless SANDSYNC_SEPARATE_COMPILATION is defined. With it, the headers
// hold only declarations, and one source file of the program includes "sandsync/src.hpp".
//
// What is compiled separately lives in an inline namespace, so that handing a `Workspace` or a
// `Transport` between source files of different modes is a link error.
#ifdef SANDSYNC_SEPARATE_COMPILATION
#define SANDSYNC_DECL
#define SANDSYNC_NAMESPACE sandsync::inline separately_compiled
namespace sandsync {
// The tag puts the namespace into the symbol of a function that only returns such a type.
inline namespace [[gnu::abi_tag("compiled")]] separately_compiled {}
}  // namespace sandsync
#else
#define SANDSYNC_DECL inline
#define SANDSYNC_NAMESPACE sandsync
#endif
