// The program inside the Python and Node packages: `sandsync serve --stdio`, and nothing else.
#include <exception>
#include <string>

#ifdef SANDSYNC_STATIC_ENGINE
#include <nss.h>
#endif

#include "../files.hpp"
#include "../process_setup.hpp"
#include "serve.hpp"

int main(int argc, char** argv) {
  using namespace sandsync;
#ifdef SANDSYNC_STATIC_ENGINE
  // Other sources of names are the system's shared libraries, which a static program cannot load.
  __nss_configure_lookup("passwd", "files");
  __nss_configure_lookup("group", "files");
  __nss_configure_lookup("services", "files");
  __nss_configure_lookup("hosts", "files dns");
#endif
  try {
    if (argc != 3 || std::string(argv[1]) != "serve" || std::string(argv[2]) != "--stdio") {
      cli::write_to(STDERR_FILENO, "usage: sandsync-engine serve --stdio\n");
      return 2;
    }
    cli::prepare_process();
    return serve::serve_stdio();
  } catch (const std::exception& error) {
    cli::write_to(STDERR_FILENO, std::string("sandsync: ") + error.what() + "\n");
    return 1;
  }
}
