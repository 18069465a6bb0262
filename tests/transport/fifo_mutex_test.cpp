#include "sandsync/detail/os/fifo_mutex.hpp"

#include <future>

#include "support/test.hpp"

namespace sandsync::test {

BOOST_AUTO_TEST_SUITE(fifo_mutex)

BOOST_AUTO_TEST_CASE(it_has_as_many_holders_as_it_allows) {
  detail::FifoMutex mutex(2);
  auto first = mutex.lock({});
  const auto second = mutex.try_lock();
  BOOST_TEST((second != nullptr));
  BOOST_TEST((mutex.try_lock() == nullptr));
  first.reset();
  BOOST_TEST((mutex.try_lock() != nullptr));
}

BOOST_AUTO_TEST_CASE(only_the_thread_that_locked_it_holds_it) {
  detail::FifoMutex mutex;
  auto lock = mutex.lock({});
  BOOST_TEST(mutex.is_held_by_this_thread());
  BOOST_TEST(!std::async(std::launch::async, [&] { return mutex.is_held_by_this_thread(); }).get());
  lock.reset();
  BOOST_TEST(!mutex.is_held_by_this_thread());
}

BOOST_AUTO_TEST_CASE(a_stopped_wait_leaves_the_queue) {
  detail::FifoMutex mutex;
  auto lock = mutex.lock({});
  std::stop_source stop;
  auto waiter = std::async(std::launch::async, [&] { return mutex.lock(stop.get_token()); });
  BOOST_TEST((waiter.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout));
  stop.request_stop();
  BOOST_TEST(error_of([&] { waiter.get(); }).errc() == Errc::cancelled);
  lock.reset();
  BOOST_TEST((mutex.try_lock() != nullptr));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace sandsync::test
