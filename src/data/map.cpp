#include "data/map.hpp"

#include <absl/strings/numbers.h>

#include "data/directives.hpp"
#include "support/text.hpp"

namespace whittle::data {
namespace {

/// The section's name, or "" for a standard one such as `.data`. Compilers choose among the standard ones by size and
/// by options, and append the name of an object or of a kind of constant.
std::string unusual_section(const std::string& section, const Object& object) {
  static const std::regex usual(R"(\.(text|s?data|s?bss|s?rodata|rdata)(\.(rel|ro|local|str\d|cst\d+|\d+))*(\.(.*))?)");
  std::smatch parts;
  constexpr size_t kLongest = 400;
  if (section.size() > kLongest || !std::regex_match(section, parts, usual)) return section;
  return !parts[4].matched || object.is_nameless || contains(object.names, parts[5].str()) ? "" : section;
}

class BlockCutter {
 public:
  BlockCutter(Block& block, Map& map) : block_(block), map_(map), number_(map.objects.size()) {}

  void run() {
    std::vector<Block::Symbol>& symbols = block_.symbols;
    for (const Block::Symbol& symbol : symbols) {
      if (!symbol.is_code) map_.labels.emplace(symbol.name, Map::Label{.address = block_.address + symbol.offset});
    }
    // Assembling has dropped some local labels, and a reference to the middle of a constant has added others.
    std::erase_if(symbols, [&](const Block::Symbol& symbol) {
      return symbol.offset >= block_.size ||
             (map_.kind != Map::Kind::Source && !symbol.size && ir::is_local_label(symbol.name));
    });
    std::ranges::stable_sort(symbols, {}, [](const Block::Symbol& symbol) {
      return std::tuple(symbol.offset, -symbol.size.value_or(0) - 1, !symbol.is_global,
                        ir::is_local_label(symbol.name));
    });
    Bits done = 0;
    for (auto first = symbols.begin(); first != symbols.end();) {
      const auto last = std::ranges::upper_bound(symbols, first->offset, {}, &Block::Symbol::offset);
      if (first->offset >= done) {
        add_gap(done, first->offset);
        const Bits next = last == symbols.end() ? block_.size : last->offset;
        done =
            first->size.value_or(0) != 0 ? first->offset + std::min(*first->size, block_.size - first->offset) : next;
        add_named({first, last}, done);
      }
      first = last;
    }
    add_gap(done, block_.size);
  }

 private:
  Object cut(Bits start, Bits end) const {
    if (const auto padding = block_.padding.find(end); padding != block_.padding.end() && padding->second > start)
      end = padding->second;
    Object object{
        .address = block_.address + start, .size = end - start, .block = number_, .is_writable = block_.is_writable};
    if (start < block_.bytes.size()) object.bytes = block_.bytes.substr(start, end - start);
    object.bytes.erase(object.bytes.find_last_not_of('\0') + 1);
    for (auto pointer = block_.pointers.lower_bound(start); pointer != block_.pointers.lower_bound(end); ++pointer)
      object.pointers.emplace(pointer->first - start, pointer->second);
    object.is_opaque = block_.opaque.lower_bound(start) != block_.opaque.lower_bound(end);
    return object;
  }

  void add(Bits start, Object object) {
    object.section = unusual_section(block_.section, object);
    map_.objects.emplace(block_.address + start, std::move(object));
  }

  void add_named(std::span<const Block::Symbol> symbols, Bits end) {
    const Block::Symbol& best = symbols[0];
    Object object = cut(best.offset, end);
    for (const Block::Symbol& symbol : symbols) {
      // A symbol such as `__bss_start` only happens to lie at the start of an object.
      if (!best.is_code && best.size.value_or(0) != symbol.size.value_or(0)) continue;
      object.names.push_back(symbol.name);
      object.is_global = object.is_global || symbol.is_global;
    }
    object.is_nameless = !object.is_global && !best.is_code && ir::is_local_label(best.name);
    object.is_bounded = best.size.value_or(0) != 0 || block_.is_compiled;
    object.is_code = best.is_code;
    last_name_ = best.name;
    // Code is a block by itself.
    if (best.is_code) {
      object.bytes.clear();
      object.block = map_.objects.size();
      number_ = object.block + 1;
    }
    add(best.offset, std::move(object));
  }

  void add_gap(Bits start, Bits end) {
    if (const auto padding = block_.padding.find(end); padding != block_.padding.end() && padding->second <= start)
      return;
    const bool has_strings =
        map_.kind == Map::Kind::Object && !block_.is_writable && block_.section.find(".str1.") != std::string::npos;
    while (start < end) {
      const size_t next = has_strings ? block_.bytes.find_first_not_of('\0', block_.bytes.find('\0', start)) : end;
      Object object = cut(start, std::min<Bits>(next, end));
      object.names = {last_name_.empty() ? fmt::format(".(the start of {})", block_.section)
                                         : fmt::format(".(the data after {})", last_name_)};
      object.is_nameless = object.is_bounded = true;
      if (map_.kind == Map::Kind::Program && !object.is_writable && !object.bytes.empty()) {
        const size_t zeros = object.bytes.find_first_not_of('\0');
        object.bytes.erase(0, zeros);
        object.address += zeros;
        object.size -= zeros;
      }
      add(start, std::move(object));
      start = std::min<Bits>(next, end);
    }
  }

  Block& block_;
  Map& map_;
  size_t number_;
  std::string last_name_;
};

/// Gathers the blocks of a module.
class BlockReader {
 public:
  BlockReader(const assembly::Module& module, Map& map) : module_(module), map_(map), reader_(module) {}

  void run() {
    for (size_t index = 0; index < module_.lines.size(); ++index) {
      const assembly::Line& line = module_.lines[index];
      if (line.is_debug || line.is_handler_data) continue;
      try {
        read(index);
      } catch (const InputError&) {
        add_unread(index);
      }
    }
    for (auto& [section, block] : open_) done_.push_back(std::move(block));
    for (Block& block : done_) finish(std::move(block));
    for (const ir::Function& function : module_.functions) {
      for (const auto& [label, step] : function.labels) {
        if (ir::is_local_label(label)) map_.code_labels.emplace(label, function.name);
      }
    }
  }

 private:
  static constexpr unsigned kBlockBits = 33;

  Block& block_at(size_t index) {
    const assembly::Line& line = module_.lines[index];
    const auto [open, is_new] = open_.try_emplace(line.section);
    if (is_new) open->second = {.section = line.section, .is_writable = !line.is_code && !line.is_read_only};
    return open->second;
  }

  /// The labels at the end of the data are those of the instruction.
  void close(const std::string& section) {
    const auto open = open_.find(section);
    if (open == open_.end()) return;
    Block& block = open->second;
    const Bits end = block.padding.contains(block.size) ? block.padding.at(block.size) : block.size;
    std::erase_if(block.symbols, [&](const Block::Symbol& symbol) { return symbol.offset >= end; });
    if (!block.symbols.empty()) done_.push_back(std::move(block));
    open_.erase(open);
  }

  void read(size_t index) {
    const assembly::Statement& statement = module_.source.statements[index];
    const std::optional<std::string> label = module_.symbols.label_at(index);
    if (statement.kind == assembly::Statement::Kind::Instruction &&
        (module_.lines[index].is_code || !module_.lines[index].insns.empty())) {
      close(module_.lines[index].section);
    } else if (label || (statement.kind == assembly::Statement::Kind::Assignment && contains(statement.rest, '.'))) {
      Block& block = block_at(index);
      align(block, {.bytes = reader_.natural_alignment(index)});
      const std::string name = label ? *label : isa::symbol_name(module_.symbols.resolve(".", index)).value_or("");
      if (statement.kind == assembly::Statement::Kind::Assignment && ir::is_local_label(name)) anchors_.insert(name);
      block.symbols.push_back({.name = name, .offset = block.size, .is_global = module_.globals.contains(name)});
    } else if (statement.kind == assembly::Statement::Kind::Directive) {
      read_directive(index);
    } else if (statement.kind == assembly::Statement::Kind::Instruction) {
      add_unread(index);
    }
  }

  void read_directive(size_t index) {
    const assembly::Statement& statement = module_.source.statements[index];
    if (statement.name == ".ident") is_compiled_ = true;
    if (const auto chunks = reader_.chunks(index)) {
      Block& block = block_at(index);
      align(block, {.bytes = reader_.natural_alignment(index)});
      for (const Chunk& chunk : *chunks) append(block, chunk);
    } else if (const std::optional<Alignment> wanted = reader_.alignment(index)) {
      align(block_at(index), *wanted);
    } else if (statement.is_one_of({".comm", ".lcomm"}) && !statement.rest.empty()) {
      const Bits size = reader_.constant(index, 1);
      if (size > term::ones(32)) fail("the section is too large");
      done_.push_back({.section = ".bss",
                       .is_writable = true,
                       .size = size,
                       .symbols = {{.name = statement.arguments()[0], .size = size, .is_global = true}}});
    } else if (statement.name == ".size" && statement.arguments().size() == 2) {
      sizes_[statement.arguments()[0]] = {index, block_at(index).size};
    } else if (!reader_.emits_nothing(index) && !statement.is_one_of(module_.target.isa->dialect.pool)) {
      add_unread(index);
    }
  }

  static void align(Block& block, const Alignment& wanted) {
    const Bits gap = std::has_single_bit(wanted.bytes) ? -block.size & (wanted.bytes - 1) : 0;
    if (gap == 0 || gap > wanted.most) return;
    const Bits start = block.padding.contains(block.size) ? block.padding.at(block.size) : block.size;
    if (wanted.fill.value_or(0) == 0) {
      block.padding[block.size += gap] = start;
    } else {
      append_bytes(block,
                   std::string(std::min(gap, assembly::kMaxSourceBytes), static_cast<char>(wanted.fill.value_or(0))));
    }
  }

  static void append_bytes(Block& block, const std::string& bytes) {
    if (block.size + bytes.size() > assembly::kMaxSourceBytes) fail("the section is too large");
    block.bytes.resize(block.size);
    block.bytes += bytes;
    block.size = block.bytes.size();
  }

  void append(Block& block, const Chunk& chunk) const {
    if (!chunk.value) {
      append_bytes(block, chunk.bytes);
      return;
    }
    if (chunk.count > term::ones(32) ||
        block.size + (chunk.count * chunk.size) > (chunk.value.is_zero() ? term::ones(32) : assembly::kMaxSourceBytes))
      fail("the section is too large");
    if (chunk.value.is_zero()) {
      block.size += chunk.count * chunk.size;
      return;
    }
    for (Bits left = chunk.count; left > 0; --left) {
      if (!chunk.value.is_const()) block.pointers[block.size] = {.value = chunk.value, .size = chunk.size};
      append_bytes(block, bytes_of(chunk.value.is_const() ? chunk.value.value() : 0, chunk.size,
                                   module_.target.isa->big_endian));
    }
  }

  /// Adds a statement whose output is unknown. In a lifted object, its bytes follow.
  void add_unread(size_t index) {
    Block& block = block_at(index);
    block.opaque.insert(block.size);
    if (map_.kind == Map::Kind::Source) ++block.size;
  }

  /// Of `.size NAME, SIZE`, where SIZE is a number or `. - NAME`.
  std::optional<Bits> size_of(const Block::Symbol& symbol) const {
    const auto noted = sizes_.find(symbol.name);
    if (noted == sizes_.end()) return symbol.size;
    const auto [index, offset] = noted->second;
    std::string text = module_.source.statements[index].arguments()[1];
    std::erase_if(text, is_space);
    if (text == ".-" + symbol.name && offset >= symbol.offset) return offset - symbol.offset;
    Bits size = 0;
    return absl::SimpleAtoi(text, &size) ? std::optional(size) : std::nullopt;
  }

  void finish(Block block) {
    block.address = ++blocks_ << kBlockBits;
    block.is_compiled = is_compiled_;
    bool has_anchor = false;
    for (Block::Symbol& symbol : block.symbols) {
      symbol.size = size_of(symbol);
      if (!anchors_.contains(symbol.name)) continue;
      map_.labels[symbol.name] = {.address = block.address + symbol.offset, .is_anchor = true};
      has_anchor = true;
    }
    // No offset from an anchor can be followed past something whose size is not known.
    if (has_anchor && !block.opaque.empty() && map_.kind == Map::Kind::Source) {
      for (const Block::Symbol& symbol : block.symbols) block.opaque.insert(symbol.offset);
    }
    std::erase_if(block.symbols, [&](const Block::Symbol& symbol) { return anchors_.contains(symbol.name); });
    add_block(std::move(block), map_);
  }

  const assembly::Module& module_;
  Map& map_;
  DirectiveReader reader_;
  std::map<std::string, Block> open_;  ///< By section.
  std::vector<Block> done_;
  std::set<std::string> anchors_;
  std::map<std::string, std::pair<size_t, Bits>> sizes_;  ///< The statement of each `.size`, and the offset there.
  Bits blocks_ = 0;
  bool is_compiled_ = false;
};

}  // namespace

const Object* Map::object_at(Bits address) const {
  constexpr Bits kMostPadding = 4096;
  const auto after = objects.upper_bound(address);
  if (after == objects.begin()) return nullptr;
  const Object& object = std::prev(after)->second;
  const bool has_padding = kind != Kind::Program && after != objects.end() && after->second.block == object.block;
  return address < object.end() + (object.is_code ? 0 : 1) + (has_padding ? kMostPadding : 0) ? &object : nullptr;
}

std::optional<Map::Label> Map::find(const std::string& label) const {
  if (const auto found = labels.find(label); found != labels.end())
    return Label{.address = found->second.address, .is_anchor = found->second.is_anchor || kind != Kind::Source};
  Bits address = 0;
  if (kind != Kind::Program || !label.starts_with(".L") ||
      !absl::SimpleHexAtoi(label.substr(label.rfind('.') + 1), &address))
    return std::nullopt;
  return Label{.address = address, .is_anchor = true};
}

std::vector<const Object*> Map::block_of(const Object& object) const {
  auto at = std::prev(objects.upper_bound(object.address));
  while (at != objects.begin() && std::prev(at)->second.block == object.block) --at;
  std::vector<const Object*> all;
  for (; at != objects.end() && at->second.block == object.block; ++at) all.push_back(&at->second);
  return all;
}

std::string label_of_address(Bits address) { return fmt::format(".Ldata.{:x}", address); }

void add_block(Block block, Map& map) { BlockCutter(block, map).run(); }

Map map_of(const assembly::Module& module, bool is_lifted) {
  Map map{.kind = is_lifted ? Map::Kind::Object : Map::Kind::Source};
  BlockReader(module, map).run();
  return map;
}

}  // namespace whittle::data
