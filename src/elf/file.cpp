#include "elf/file.hpp"

#include <ar.h>
#include <gelf.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "elf/attributes.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle::elf {
namespace {

constexpr std::string_view kThinArchive = "!<thin>\n";

struct End {
  void operator()(Elf* elf) const { elf_end(elf); }
};
using Handle = std::unique_ptr<Elf, End>;

class ObjectReader {
 public:
  ObjectReader(Elf* elf, std::string name, std::string_view bytes) : elf_(elf) {
    object_.name = std::move(name);
    object_.bytes = bytes;
  }

  Object read() {
    read_header();
    for (size_t i = 0; i < headers_.size(); ++i) read_section(i);
    for (size_t i = 0; i < headers_.size(); ++i) {
      if (headers_[i].sh_type == SHT_SYMTAB && object_.symbols.empty()) read_symbols(i);
    }
    if (object_.symbols.empty()) object_.symbols.emplace_back();
    for (size_t i = 0; i < headers_.size(); ++i) {
      if (headers_[i].sh_type == SHT_REL || headers_[i].sh_type == SHT_RELA) read_relocations(i);
    }
    for (Section& section : object_.sections) std::ranges::stable_sort(section.relocations, {}, &Relocation::address);
    if (object_.is_linked) read_segments();
    return std::move(object_);
  }

 private:
  void require(bool holds, std::string_view fault) const {
    if (!holds) fail("{}: damaged ELF file: {}", object_.name, fault);
  }

  std::string_view stretch(Bits offset, Bits size, std::string_view what) const {
    const size_t all = object_.bytes.size();
    if (size == 0) return {};
    if (offset > all || size > all - offset)
      fail("{}: truncated ELF file: it ends after {} bytes, before {} does", object_.name, all, what);
    return object_.bytes.substr(offset, size);
  }

  void read_header() {
    if (!object_.bytes.starts_with(ELFMAG)) fail("{}: not an ELF file", object_.name);
    stretch(0, sizeof(Elf32_Ehdr), "its header");
    require(gelf_getehdr(elf_, &header_) != nullptr, "its header cannot be read");
    if (header_.e_type != ET_REL && header_.e_type != ET_EXEC && header_.e_type != ET_DYN)
      fail("{}: an ELF file of type {}, which is neither an object nor a program", object_.name, header_.e_type);
    object_.machine = header_.e_machine;
    object_.flags = header_.e_flags;
    object_.address_bits = header_.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
    object_.big_endian = header_.e_ident[EI_DATA] == ELFDATA2MSB;
    object_.is_linked = header_.e_type != ET_REL;
    object_.entry = header_.e_entry;
    // libelf takes a table that does not fit for an empty one.
    if (header_.e_shoff != 0)
      stretch(header_.e_shoff, std::max<Bits>(header_.e_shnum, 1) * size_of(ELF_T_SHDR), "its table of sections");
    size_t count = 0;
    require(elf_getshdrnum(elf_, &count) == 0 && (count > 0 || object_.is_linked), "it has no table of sections");
    require(count == 0 || elf_getshdrstrndx(elf_, &names_) == 0, "its sections have no names");
    headers_.resize(count);
    for (size_t i = 0; i < count; ++i)
      require(gelf_getshdr(elf_getscn(elf_, i), &headers_[i]) != nullptr, "its table of sections cannot be read");
  }

  size_t size_of(Elf_Type type) const { return gelf_fsize(elf_, type, 1, EV_CURRENT); }

  std::string string_at(size_t table, size_t offset) const {
    const char* const text = elf_strptr(elf_, table, offset);
    require(text != nullptr, "a name lies outside its table");
    return text;
  }

  Elf_Data* table_of(size_t section) const {
    Elf_Data* const data = elf_getdata(elf_getscn(elf_, section), nullptr);
    require(data != nullptr, "a table of symbols or relocations cannot be read");
    return data;
  }

  void read_section(size_t index) {
    const GElf_Shdr& header = headers_[index];
    Section& section = object_.sections.emplace_back();
    section.index = index;
    if (index == 0 || header.sh_type == SHT_NULL) return;
    section.name = string_at(names_, header.sh_name);
    section.address = object_.is_linked ? header.sh_addr : 0;
    section.size = header.sh_size;
    section.alignment = std::bit_floor(std::max<Bits>(header.sh_addralign, 1));
    require(section.end() >= section.address, "a section runs past the last address");
    if (header.sh_type != SHT_NOBITS) section.bytes = stretch(header.sh_offset, header.sh_size, "one of its sections");
    section.is_compressed = (header.sh_flags & SHF_COMPRESSED) != 0;
    section.is_program =
        (header.sh_flags & SHF_ALLOC) != 0 && !section.is_compressed && section.name != ".eh_frame" &&
        contains(std::array<GElf_Word, 5>{SHT_PROGBITS, SHT_NOBITS, SHT_INIT_ARRAY, SHT_PREINIT_ARRAY, SHT_FINI_ARRAY},
                 header.sh_type);
    section.is_code = section.is_program && (header.sh_flags & SHF_EXECINSTR) != 0 && !section.bytes.empty();
    section.is_writable = (header.sh_flags & SHF_WRITE) != 0;
    if (header.sh_type >= SHT_LOPROC && section.name.ends_with(".attributes"))
      object_.attributes = read_attributes(section.bytes, object_.big_endian);
    if (header.sh_type == SHT_NOTE && (header.sh_flags & SHF_ALLOC) == 0)
      std::ranges::move(read_notes(section.bytes), std::back_inserter(object_.attributes));
  }

  void read_symbols(size_t table) {
    Elf_Data* const data = table_of(table);
    const auto wide = std::ranges::find(headers_, SHT_SYMTAB_SHNDX, &GElf_Shdr::sh_type);
    Elf_Data* const wide_indices = wide == headers_.end() ? nullptr : table_of(wide - headers_.begin());
    object_.symbols.resize(data->d_size / size_of(ELF_T_SYM));
    for (size_t i = 1; i < object_.symbols.size(); ++i) {
      GElf_Sym entry;
      Elf32_Word wide_index = 0;
      require(gelf_getsymshndx(data, wide_indices, static_cast<int>(i), &entry, &wide_index) != nullptr,
              "a symbol cannot be read");
      Symbol& symbol = object_.symbols[i];
      symbol.name = string_at(headers_[table].sh_link, entry.st_name);
      symbol.value = entry.st_value;
      symbol.size = entry.st_size;
      classify(entry, symbol);
      if (symbol.home != Symbol::Home::Section) continue;
      symbol.section = entry.st_shndx == SHN_XINDEX ? wide_index : entry.st_shndx;
      require(symbol.section < headers_.size(), "a symbol lies in a section that is not there");
      if (symbol.kind == Symbol::Kind::Section) symbol.name = object_.sections[symbol.section].name;
    }
  }

  static void classify(const GElf_Sym& entry, Symbol& symbol) {
    switch (GELF_ST_TYPE(entry.st_info)) {
      case STT_FUNC: symbol.kind = Symbol::Kind::Function; break;
      case STT_OBJECT: symbol.kind = Symbol::Kind::Object; break;
      case STT_SECTION: symbol.kind = Symbol::Kind::Section; break;
      default: break;
    }
    if (const unsigned binding = GELF_ST_BIND(entry.st_info); binding != STB_LOCAL)
      symbol.binding = binding == STB_WEAK ? Symbol::Binding::Weak : Symbol::Binding::Global;
    switch (entry.st_shndx) {
      case SHN_ABS: symbol.home = Symbol::Home::Absolute; break;
      case SHN_COMMON: symbol.home = Symbol::Home::Common; break;
      case SHN_XINDEX: symbol.home = Symbol::Home::Section; break;
      default:
        symbol.home = entry.st_shndx == SHN_UNDEF || entry.st_shndx >= SHN_LORESERVE ? Symbol::Home::Undefined
                                                                                     : Symbol::Home::Section;
    }
  }

  void read_relocations(size_t table) {
    const GElf_Shdr& header = headers_[table];
    // A linker has applied all but those that it leaves in memory for a loader.
    if (object_.is_linked && (header.sh_flags & SHF_ALLOC) == 0) return;
    require(object_.is_linked || (header.sh_info > 0 && header.sh_info < headers_.size()),
            "relocations apply to a section that is not there");
    Elf_Data* const data = table_of(table);
    const bool has_addends = header.sh_type == SHT_RELA;
    for (size_t i = 0; i < data->d_size / size_of(has_addends ? ELF_T_RELA : ELF_T_REL); ++i) {
      add(relocation_at(data, static_cast<int>(i), has_addends), header.sh_info);
    }
  }

  Relocation relocation_at(Elf_Data* table, int index, bool has_addend) const {
    GElf_Rela full{};
    GElf_Rel bare{};
    require(has_addend ? gelf_getrela(table, index, &full) != nullptr : gelf_getrel(table, index, &bare) != nullptr,
            "a relocation cannot be read");
    const GElf_Xword info = has_addend ? full.r_info : bare.r_info;
    return {.address = has_addend ? full.r_offset : bare.r_offset,
            .type = static_cast<unsigned>(GELF_R_TYPE(info)),
            .symbol = GELF_R_SYM(info),
            .position = index,
            .addend = has_addend ? std::optional<Bits>(full.r_addend) : std::nullopt};
  }

  void add(Relocation relocation, size_t owner) {
    if (object_.is_linked) {
      // Its symbol is in the loader's table.
      relocation.symbol = 0;
      for (Section& section : object_.sections) {
        if (section.is_program && section.holds(relocation.address)) section.relocations.push_back(relocation);
      }
    } else if (Section& section = object_.sections[owner]; !section.is_compressed) {
      require(relocation.symbol < object_.symbols.size(), "a relocation names a symbol that is not there");
      require(relocation.address <= section.bytes.size(), "a relocation lies outside its section");
      section.relocations.push_back(relocation);
    }
  }

  void read_segments() {
    stretch(header_.e_phoff, header_.e_phnum * size_of(ELF_T_PHDR), "its table of segments");
    for (unsigned i = 0; i < header_.e_phnum; ++i) {
      GElf_Phdr header;
      require(gelf_getphdr(elf_, static_cast<int>(i), &header) != nullptr, "its table of segments cannot be read");
      if (header.p_type == PT_DYNAMIC || header.p_type == PT_INTERP) object_.needs_loader = true;
      if (header.p_type != PT_LOAD || header.p_memsz == 0) continue;
      require(header.p_filesz <= header.p_memsz, "a segment is smaller than its contents");
      object_.segments.push_back({.address = header.p_vaddr,
                                  .load_address = header.p_paddr,
                                  .size = header.p_memsz,
                                  .bytes = stretch(header.p_offset, header.p_filesz, "one of its segments")});
    }
  }

  Elf* elf_;
  Object object_;
  GElf_Ehdr header_{};
  std::vector<GElf_Shdr> headers_;
  size_t names_ = 0;
};

void read_members(Elf* archive, File& file) {
  const std::string_view all = *file.bytes;
  size_t end = SARMAG;
  for (Elf_Cmd next = ELF_C_READ_MMAP; next != ELF_C_NULL;) {
    const Handle member(elf_begin(-1, next, archive));
    const Elf_Arhdr* const header = elf_getarhdr(member.get());
    if (header == nullptr || header->ar_size < 0) break;
    const size_t start = std::min<size_t>(elf_getbase(member.get()), all.size());
    end = start + header->ar_size;
    // The archive's own tables have names that start so.
    if (header->ar_name[0] != '/') {
      const std::string name = fmt::format("{}({})", file.path, header->ar_name);
      file.objects.push_back(ObjectReader(member.get(), name, all.substr(start, header->ar_size)).read());
    }
    next = elf_next(member.get());
  }
  // Only the archive's index reveals a file that is truncated between two members.
  size_t count = 0;
  const Elf_Arsym* const index = elf_getarsym(archive, &count);
  const bool lacks_member =
      std::any_of(index, index + count, [&](const Elf_Arsym& entry) { return entry.as_off >= end; });
  if (end + (end % 2) < all.size() || end > all.size() || lacks_member)
    fail("{}: truncated or damaged archive: no member can be read after byte {}", file.path, end);
  if (file.objects.empty()) fail("{}: the archive is empty, or truncated", file.path);
}

}  // namespace

Bits Object::number_at(const Section& section, Bits address, unsigned size) const {
  Bits value = 0;
  for (unsigned i = 0; i < size; ++i)
    value = value << 8 |
            static_cast<uint8_t>(section.bytes.at(address - section.address + (big_endian ? i : size - 1 - i)));
  return value;
}

bool has_signature(const std::string& path) {
  // Reading from a pipe would consume its first bytes.
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(SARMAG, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), SARMAG);
  return start.starts_with(ELFMAG) || start == ARMAG || start == kThinArchive;
}

File read_file(const std::string& path) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  File file{.path = path, .bytes = std::make_unique<std::string>(read_bytes(path)), .objects = {}};
  std::string& bytes = *file.bytes;
  if (bytes.starts_with(kThinArchive)) fail("{}: a thin archive holds no objects; give its members instead", path);
  const Handle elf(elf_memory(bytes.data(), bytes.size()));
  file.is_archive = elf_kind(elf.get()) == ELF_K_AR;
  if (file.is_archive) {
    read_members(elf.get(), file);
  } else {
    file.objects.push_back(ObjectReader(elf.get(), path, bytes).read());
  }
  return file;
}

}  // namespace whittle::elf
