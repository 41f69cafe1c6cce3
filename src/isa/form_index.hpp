#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "isa/form.hpp"

namespace whittle::isa {

/// A decision tree over the fixed bits of forms.
class FormIndex {
 public:
  /// `tested` are the bits that the nodes above have looked at.
  explicit FormIndex(std::vector<const Form*> forms, Bits tested = 0) {
    for (const Form* form : forms) mask_ &= form->fixed_mask & ~tested;
    if (mask_ == 0 || forms.size() < 2) {
      forms_ = std::move(forms);
      return;
    }
    absl::flat_hash_map<Bits, std::vector<const Form*>> groups;
    for (const Form* form : forms) groups[form->fixed_bits & mask_].push_back(form);
    for (auto& [bits, group] : groups) children_[bits] = std::make_unique<FormIndex>(std::move(group), tested | mask_);
  }

  std::span<const Form* const> find(Bits bytes) const {
    const auto child = children_.find(bytes & mask_);
    return child == children_.end() ? forms_ : child->second->find(bytes);
  }

 private:
  Bits mask_ = ~Bits{0};
  absl::flat_hash_map<Bits, std::unique_ptr<FormIndex>> children_;
  std::vector<const Form*> forms_;
};

}  // namespace whittle::isa
