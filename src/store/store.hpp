#pragma once

#include <span>

#include "store/database.hpp"
#include "store/records.hpp"

namespace whittle::store {

/// What the jobs of a store ask for today.
struct Contents {
  std::vector<Result> results;  ///< By name.
  std::vector<Name> pending;    ///< The units that have no result yet.
};

/// The results of batch jobs by their keys, and the result that each unit has now. No result is ever dropped, so to
/// undo a change of a job costs no work.
class Store {
 public:
  Store(const std::filesystem::path& path, Database::Open open);

  /// A result without its contents.
  struct Known {
    Stamp stamp;
    Result::Status status = Result::Status::Done;
  };
  /// Those that came of a recipe, newest first.
  std::vector<Known> made_by(const std::string& recipe) const;
  Result result(const std::string& key) const;
  Contents contents() const;

  struct Entry {
    Name name;
    std::string key;  ///< Of its result; empty if it has none yet.
  };
  /// Says which units a job has now. Those of other jobs stay.
  void enlist(const std::filesystem::path& job, std::span<const Entry> entries) const;
  /// Adds a result, and gives it to the unit of that name.
  void save(const Name& name, const Result& result) const;
  /// Gives a unit a result that is here already.
  void assign(const Name& name, const std::string& key) const;
  /// Adds all that other stores hold. Where several have a result for a unit, the one assigned last counts.
  void absorb(std::span<const Store> others) const;

 private:
  void copy_from(const Store& other) const;
  Result read(const Row& row) const;

  std::filesystem::path path_;
  double opened_;  ///< In seconds since 1970.
  Database database_;
};

}  // namespace whittle::store
