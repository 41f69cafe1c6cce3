#pragma once

#include "rules/binding.hpp"

namespace whittle::exporter::gcc {

/// A condition that implies `condition`, and that people can read: a few alternatives, each of a few of its own
/// comparisons. They are chosen to hold for as many of `samples` as they can, and for the first of them.
term::Term plainer_condition(const term::Term& condition, const rules::Rule& rule,
                             std::span<const rules::Binding> samples);

}  // namespace whittle::exporter::gcc
