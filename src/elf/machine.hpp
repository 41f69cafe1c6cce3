#pragma once

#include "elf/file.hpp"
#include "isa/catalog.hpp"

namespace whittle::elf {

/// A file is for a machine that no target describes.
class NoTarget : public InputError {
 public:
  using InputError::InputError;
};

/// The target that a file says it is for: the one that fits the most of its objects. A user's own come first. The
/// `options` of its compiler may say what it does not. Throws `NoTarget`.
std::string choose_target(const File& file, const isa::Catalog& catalog, const Command& options = {});

/// Fails if a file is clearly for another machine than the target's. A machine that no spec knows is accepted.
void check_target(const File& file, const isa::Target& target, const isa::Catalog& catalog);

bool has_target(const Object& object, const isa::Catalog& catalog);

}  // namespace whittle::elf
