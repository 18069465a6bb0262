#include <sandsync/protocol.hpp>

int main() {
  try {
    sandsync::assert_confined({{.files = {{.source_path = "/host/a", .target_path = "/etc/a"}}}},
                              {.host = {"/host"}, .sandbox = {"/work"}});
  } catch (const sandsync::Error& error) {
    return error.errc() == sandsync::Errc::not_confined ? 0 : 1;
  }
  return 1;
}
