// Two halves of a program that hand each other a transport. They link only if both are compiled in
// the same mode.
#include <sandsync/transport/make_transport.hpp>

sandsync::Transport returns_transport();
int takes_transport(const sandsync::Transport& transport);

#ifdef CALLER
int main() { return takes_transport(returns_transport()); }
#else
sandsync::Transport returns_transport() { return sandsync::LocalTransport(); }
int takes_transport(const sandsync::Transport& transport) { return transport.run("true").status; }
#endif
