#pragma once

#include "opt/editor.hpp"
#include "opt/regions/dag.hpp"

namespace whittle::opt {

/// The editor of a function's best version. It is made anew when a search for the whole function has found a better
/// one.
class CurrentEditor {
 public:
  CurrentEditor(FunctionContext& context, BestVersions& versions) : context_(context), versions_(versions) {}

  /// Null for a function that can only be replaced whole.
  Editor* get() {
    if (!editor_ && !versions_.best().function.is_rigid) editor_ = std::make_unique<Editor>(context_, versions_);
    return editor_.get();
  }
  void commit() {
    if (editor_) editor_->commit();
  }
  void reset() { editor_.reset(); }

 private:
  FunctionContext& context_;
  BestVersions& versions_;
  std::unique_ptr<Editor> editor_;
};

/// Searches for better code within a budget: for all of a function at once if it is simple enough, and block by block.
/// The caller must commit what is found for blocks.
search::Summary search_function(FunctionContext& context, BestVersions& versions, CurrentEditor& editor,
                                const verify::Budget& budget);

/// The dataflow of a function that is one block with a return.
std::optional<Dag> dag_of_straight_function(Editor& editor);

}  // namespace whittle::opt
