// whittle search --shard, --merge and --slurm

#include "cli/shards.hpp"

#include <nlohmann/json.hpp>
#include <ostream>

#include "batch/run.hpp"
#include "batch/slurm.hpp"
#include "batch/tools.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::search {
// NOLINTBEGIN(misc-use-internal-linkage): the JSON library finds these by the namespace of their arguments.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Example, inputs, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cursor, depth, moves_per_task, path, next, is_done, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pass, cursor, wants_ties, is_split, round, is_truncated, learnt, is_stale, survivors,
                                   work)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StageProgress, steps, empty_below, trust, spent, pass)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Checkpoint::Find, candidate, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Checkpoint, stages, counterexamples, finds, has_ties)
// NOLINTEND(misc-use-internal-linkage)
}  // namespace whittle::search

namespace whittle::cli {
namespace {

/// The digest covers the file's name too, so that a copy cannot stand in for another shard.
std::string digest_of(const std::filesystem::path& path, const nlohmann::json& checkpoint) {
  return store::Digest().add(path.filename().string()).add(checkpoint.dump()).hex();
}

search::Checkpoint read_checkpoint(const std::filesystem::path& path) {
  nlohmann::json file = nlohmann::json::parse(read_text(path), nullptr, false);
  if (!file.is_object() || file["digest"] != digest_of(path, file["checkpoint"]))
    fail("{}: this file of a shard is damaged; delete it, and run the shard again", path.string());
  return file["checkpoint"];
}

}  // namespace

ShardFiles::ShardFiles(const Arguments& arguments, store::Digest scope)
    : shard_{.number = 0, .count = arguments.shards.to_merge},
      folder_(arguments.shards.folder),
      scope_(std::move(scope)) {
  if (const std::optional<std::string>& own = arguments.shards.own) {
    const batch::Shard parsed = batch::Shard::parse(*own);
    shard_ = {.number = parsed.number, .count = parsed.count};
    std::error_code ignored;
    std::filesystem::create_directories(folder_, ignored);
    check_writable(path_of("", shard_.number));
  }
}

void ShardFiles::attach_to(opt::Settings& settings) {
  settings.search.shard = shard_;
  settings.load_checkpoint = std::bind_front(&ShardFiles::load, this);
  settings.save_checkpoint = std::bind_front(&ShardFiles::save, this);
}

std::vector<std::string> ShardFiles::written() const { return keys_of(written_); }

std::filesystem::path ShardFiles::path_of(const std::string& key, size_t number) const {
  const std::string search = store::Digest(scope_).add(key).hex();
  return (folder_ / fmt::format("search-{:.16}.{}-of-{}.json", search, number, shard_.count)).lexically_normal();
}

search::Checkpoint ShardFiles::load(const std::string& key) const {
  if (shard_.number > 0)
    return probe_file(path_of(key, shard_.number)) ? read_checkpoint(path_of(key, shard_.number))
                                                   : search::Checkpoint();
  std::vector<search::Checkpoint> shards;
  for (size_t number = 1; number <= shard_.count; ++number) {
    const std::filesystem::path path = path_of(key, number);
    if (!probe_file(path))
      fail("--merge: shard {} of {} has not run, since there is no {}; it needs the same input, options and whittle",
           number, shard_.count, path.string());
    shards.push_back(read_checkpoint(path));
  }
  return search::merged(shards);
}

void ShardFiles::save(const std::string& key, const search::Checkpoint& checkpoint, bool is_last) {
  constexpr std::chrono::seconds kInterval(2);
  if (shard_.number == 0) return;
  const std::filesystem::path path = path_of(key, shard_.number);
  const std::scoped_lock lock(mutex_);
  const auto [last, is_first] = written_.try_emplace(path);
  if (!is_first && !is_last && Clock::now() < last->second + kInterval) return;
  last->second = Clock::now();
  const nlohmann::json contents = checkpoint;
  write_atomically(path, nlohmann::json{{"checkpoint", contents}, {"digest", digest_of(path, contents)}}.dump() + '\n');
}

ExitStatus submit_search(const Arguments& arguments, const Console& console) {
  const size_t count = arguments.shards.for_slurm;
  // The words between "search" and the compiler's flags, without --slurm.
  Command options(arguments.words.begin() + 1, std::ranges::find(arguments.words, "--"));
  const auto slurm = std::ranges::find_if(
      options, [](const std::string& word) { return word == "--slurm" || word.starts_with("--slurm="); });
  options.erase(slurm, slurm + (*slurm == "--slurm" ? 2 : 1));
  if (arguments.threads == 0) options.insert(options.end(), {"-j", "1"});
  options.emplace_back("--");
  options.insert(options.end(), arguments.compiler_flags.begin(), arguments.compiler_flags.end());

  const std::filesystem::path folder = std::filesystem::absolute(arguments.shards.folder).lexically_normal();
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const std::string stem = folder / "search";
  check_writable(stem + ".merge.log");
  Command shard{std::to_string(count), batch::worker_program()};
  Command merge{batch::worker_program(), "search", "--merge", std::to_string(count)};
  for (Command* command : {&shard, &merge}) command->insert(command->end(), options.begin(), options.end());
  const batch::Submission submitted = batch::submit_array(
      {.count = count,
       .cpus = std::max(arguments.threads, 1U),
       .log_stem = stem,
       .script = R"(count=$1 program=$2; shift 2; exec "$program" search --shard "$SLURM_ARRAY_TASK_ID/$count" "$@")",
       .arguments = shard,
       .merge = merge});
  console.out << fmt::format("Submitted the shards as job array {}, and their merge as job {}, which prints to {}.\n",
                             submitted.array, submitted.merge, stem + ".merge.log");
  return kDone;
}

}  // namespace whittle::cli
