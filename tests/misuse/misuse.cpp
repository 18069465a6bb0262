// Each of these mistakes must fail to compile with its own message: see `check`.
#include "sandsync/transport/make_transport.hpp"

struct NoExec {
  sandsync::ExecResult run(const sandsync::ExecRequest& request);
};

void misuse(const sandsync::Transport& transport,
            const std::vector<sandsync::SandboxSyncOperation>& unconfined,
            const sandsync::Confined<sandsync::Direction::in>& inbound) {
  transport.sync_in(unconfined);
  transport.sync_out(inbound);
  sandsync::make_transport(NoExec{});
}
