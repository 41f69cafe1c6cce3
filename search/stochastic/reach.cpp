#include "search/stochastic/reach.hpp"

#include <utility>

namespace whittle::search::inline WHITTLE_LANES::stochastic {
namespace {

constexpr int kAbsent = -1;
constexpr int kUnknownKind = -2;

void reserve(std::vector<Row>& rows, size_t count) {
  if (rows.size() < count) rows.resize(count + (count / 2));
}

}  // namespace

void Listing::clear() {
  blocks_.clear();
  blocks_of_rows_.clear();
}

size_t Listing::add(const Variant& variant, const Grid& grid, size_t output, Kind kind) {
  const size_t first = size();
  blocks_of_rows_.insert(blocks_of_rows_.end(), grid.choices.size(), static_cast<uint16_t>(blocks_.size()));
  blocks_.push_back({.variant = &variant, .grid = &grid, .first = first, .output = output, .kind = kind});
  return first;
}

Step Listing::step(size_t row) const {
  const Block& from = block(row);
  return {.variant = from.variant, .inputs = from.grid->choices[row - from.first]};
}

void Reach::reset(const Draft& draft, const Window& window) {
  draft_ = &draft;
  window_ = &window;
  grids_in_use_ = 0;
  made.clear();
  needs.clear();
}

const Grid& Reach::grid(const Operation& operation, unsigned unknown) {
  std::array<int, kMaxInputs> kinds{};
  kinds.fill(kAbsent);
  for (size_t i = 0; i < operation.inputs.size(); ++i)
    kinds[i] = (unknown >> i & 1) != 0 ? kUnknownKind : operation.inputs[i].kind;
  const bool is_unordered = operation.is_commutative && unknown == 0;
  context_.runner.work += 10 + grids_in_use_;
  for (size_t i = 0; i < grids_in_use_; ++i) {
    if (grids_[i].kinds == kinds && grids_[i].is_unordered == is_unordered) return grids_[i];
  }
  if (grids_in_use_ == grids_.size()) grids_.emplace_back();
  Grid& fresh = grids_[grids_in_use_++];
  fresh.kinds = kinds;
  fresh.is_unordered = is_unordered;
  lay_out(fresh);
  return fresh;
}

void Reach::lay_out(Grid& grid) {
  std::array<absl::InlinedVector<ValueId, 16>, kMaxInputs> options;
  size_t product = 1;
  size_t inputs = 0;
  for (; inputs < kMaxInputs && grid.kinds[inputs] != kAbsent; ++inputs) {
    if (grid.kinds[inputs] == kUnknownKind) options[inputs].push_back(kPending);
    std::ranges::copy_if(window_->values, std::back_inserter(options[inputs]),
                         [&](ValueId value) { return std::cmp_equal(draft_->values[value].kind, grid.kinds[inputs]); });
    product *= options[inputs].size();
  }
  const size_t most = grid.is_unordered ? 2 * Grid::kMost : Grid::kMost;
  grid.choices.clear();
  for (size_t i = 0; i < std::min(product, most); ++i) {
    auto rest = static_cast<unsigned>(product > most ? context_.random.below(product) : i);
    std::array<ValueId, kMaxInputs> choice{};
    for (size_t input = 0; input < inputs; ++input) {
      const auto count = static_cast<unsigned>(options[input].size());
      choice[input] = options[input][rest % count];
      rest /= count;
    }
    if (!grid.is_unordered || choice[0] <= choice[1]) grid.choices.push_back(choice);
  }
  const size_t count = grid.choices.size();
  reserve(grid.rows, inputs * count);
  grid.sources.clear();
  for (size_t input = 0; input < inputs; ++input) {
    if (grid.kinds[input] == kUnknownKind) continue;
    Row* rows = grid.rows.data() + (input * count);
    for (size_t i = 0; i < count; ++i) rows[i] = context_.runner.row(grid.choices[i][input]);
    grid.sources.push_back(lanes::each(rows));
  }
  context_.runner.work += 60 + (7 * inputs * count);
}

void Reach::add_forward(const Variant& variant) {
  const Operation& operation = *variant.operation;
  const Grid& choices = grid(operation, 0);
  const size_t count = choices.choices.size();
  if (count == 0) return;
  reserve(values, made.size() + (count * operation.outputs.size()));
  absl::InlinedVector<Row*, 4> destinations(operation.outputs.size());
  // The values of a step that sets flags come from the one that does not, so they lie past the end of the listing.
  size_t next = made.size();
  for (size_t output = operation.outputs.size(); output-- > 0; next += count) {
    const Kind kind = operation.outputs[output].kind;
    if (operation.role != Operation::Role::SetFlags || kind == kFlags) made.add(variant, choices, output, kind);
    destinations[output] = &values[next];
  }
  context_.runner.run(operation.forward, variant, choices.sources, {}, count, destinations);
  context_.runner.work += 20 + count;
}

void Reach::add_backward(const Variant& variant, Kind kind, const Row& wanted, const Row& mask) {
  const Operation& operation = *variant.operation;
  for (const Pattern& pattern : operation.patterns(false)) {
    if (operation.outputs[pattern.output].kind != kind || !std::has_single_bit(pattern.unknown)) continue;
    const Grid& choices = grid(operation, pattern.unknown);
    const size_t count = choices.choices.size();
    if (count == 0) continue;
    const size_t first = needs.add(variant, choices, pattern.output, pattern.kinds[0]);
    for (std::vector<Row>* rows : {&impossible, &needed, &masks}) reserve(*rows, needs.size());
    context_.runner.run(pattern.program, variant, choices.sources, std::array{lanes::same(wanted), lanes::same(mask)},
                        count, std::array{&impossible[first], &needed[first], &masks[first]});
    context_.runner.work += 30 + (2 * count);
  }
}

}  // namespace whittle::search::inline WHITTLE_LANES::stochastic
