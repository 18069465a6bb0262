#define BOOST_TEST_MODULE sandsync
#include <boost/test/unit_test.hpp>
