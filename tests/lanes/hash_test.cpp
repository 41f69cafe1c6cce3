#include "common/simd.hpp"
#include "common/test.hpp"
#include "lanes/kernels.hpp"
#include "term/random.hpp"

namespace whittle::test {

TEST_CASE("a row has one hash, alone or among others, and under every instruction set") {
  // Rows are hashed a vector's worth at a time, and those left over one by one.
  std::vector<lanes::Row> rows((2 * lanes::kLanes) + 3);
  term::Random random(1);
  for (lanes::Row& row : rows)
    for (lanes::Lane& word : row.lane) word = static_cast<lanes::Lane>(random.edgy(lanes::kLaneBits));
  std::vector<lanes::Hash> expected(rows.size());
  lanes::hash_rows(rows, expected.data());

  with_each_kernel_set([&] {
    std::vector<lanes::Hash> together(rows.size());
    lanes::hash_rows(rows, together.data());
    CHECK(together == expected);
    std::vector<lanes::Hash> alone(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) lanes::hash_rows({&rows[i], 1}, &alone[i]);
    CHECK(alone == expected);
  });
}

TEST_CASE("a set of keys keeps each that it holds, and few other words, under every instruction set") {
  term::Random random(2);
  std::vector<lanes::Row> rows(400);
  for (lanes::Row& row : rows)
    for (lanes::Lane& word : row.lane) word = static_cast<lanes::Lane>(random.next());
  lanes::KeySet keys;
  for (const lanes::Row& row : rows) keys.add(row.lane[3]);
  for (const lanes::Row& row : rows) keys.add(row.lane[9]);
  keys.truncate(rows.size());
  with_each_kernel_set([&] {
    std::vector<lanes::LaneSet> alive(rows.size(), lanes::kAllLanes);
    lanes::narrow_to_keys(rows.data(), keys, {&rows[7], 1}, alive);
    CHECK(std::exchange(alive[7], 1 << 3) == lanes::kAllLanes);
    CHECK(std::ranges::all_of(alive, [](lanes::LaneSet lanes) { return (lanes & (1 << 3)) != 0; }));
    CHECK(std::ranges::count(alive, 1 << 3) > 390);
  });
}

}  // namespace whittle::test
