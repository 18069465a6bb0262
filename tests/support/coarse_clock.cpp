// Preloaded into a sandbox's programs, it shows them a filesystem whose times are whole seconds.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

namespace {

template <class Status>
void round_down(Status* status) {
  if constexpr (requires { status->stx_mtime; }) {
    status->stx_mtime.tv_nsec = status->stx_ctime.tv_nsec = 0;
  } else {
    status->st_mtim.tv_nsec = status->st_ctim.tv_nsec = 0;
  }
}

template <class Status, class... Arguments>
int forward(const char* name, Status* status, Arguments... arguments) {
  const int result = reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
  if (result == 0) round_down(status);
  return result;
}

}  // namespace

#define COARSE(name, parameters, ...) \
  extern "C" int name parameters noexcept { return forward(#name, out, __VA_ARGS__); }

COARSE(stat, (const char* path, struct stat* out), path, out)
COARSE(stat64, (const char* path, struct stat64* out), path, out)
COARSE(lstat, (const char* path, struct stat* out), path, out)
COARSE(lstat64, (const char* path, struct stat64* out), path, out)
COARSE(fstatat, (int dir, const char* path, struct stat* out, int flags), dir, path, out, flags)
COARSE(fstatat64, (int dir, const char* path, struct stat64* out, int flags), dir, path, out, flags)
COARSE(statx, (int dir, const char* path, int flags, unsigned mask, struct statx* out), dir, path,
       flags, mask, out)
