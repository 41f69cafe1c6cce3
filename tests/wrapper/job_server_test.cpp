#include "wrapper/job_server.hpp"

#include <absl/cleanup/cleanup.h>
#include <unistd.h>

#include "common/test.hpp"
#include "wrapper/environment.hpp"

namespace whittle::test {

TEST_CASE("the wrapper borrows make's spare jobs without waiting, and gives them back") {
  std::array<int, 2> ends{};
  std::array<int, 2> unrelated{};
  REQUIRE(pipe(ends.data()) == 0);
  REQUIRE(pipe(unrelated.data()) == 0);
  const absl::Cleanup restore = [&, flags = wrapper::variable("MAKEFLAGS")] {
    wrapper::set_variable("MAKEFLAGS", flags);
    for (const int end : {ends[0], ends[1], unrelated[0], unrelated[1]}) close(end);
  };
  REQUIRE(write(ends[1], "+++", 3) == 3);
  wrapper::set_variable("MAKEFLAGS", fmt::format(" -j4 --jobserver-auth={},{}", ends[0], ends[1]));
  {
    const wrapper::SpareJobs first(2);
    const wrapper::SpareJobs second(2);
    CHECK(first.count() == 2);
    CHECK(second.count() == 1);
    CHECK(wrapper::SpareJobs(2).count() == 0);
  }
  CHECK(wrapper::SpareJobs(5).count() == 3);
  wrapper::set_variable("MAKEFLAGS", fmt::format("--jobserver-auth={},{}", ends[0], unrelated[1]));
  CHECK(wrapper::SpareJobs(5).count() == 0);
}

}  // namespace whittle::test
