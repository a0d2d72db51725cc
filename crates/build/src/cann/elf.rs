//! Checks a binary before a card sees it. CANN's loader would accept even an x86-64 object.

use ascend_aot_bundle::Argument;
use object::read::elf::{ElfFile64, FileHeader};
use object::{FileKind, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SymbolKind};

const ASCEND_MACHINE: u16 = 0x1029;
const ARGUMENT_SIZES: &str = "__CCE_KernelArgSize";

/// The sync address, the lock and the workspace.
const HIDDEN_BYTES: usize = 24;
const GRID_BYTES: usize = 12;
const POINTER_BYTES: usize = 8;

/// Why a file is not a kernel's binary.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Defect {
    #[error("is not a 64-bit little-endian ELF file")]
    Class,
    #[error("is a damaged ELF file: {0}")]
    Damaged(object::Error),
    #[error("is for machine {0:#x}, not for Ascend ({ASCEND_MACHINE:#x})")]
    Machine(u16),
    #[error("is not linked: its ELF type is not ET_EXEC")]
    Unlinked,
    #[error("exports neither `{0}` nor `{0}_mix_aic`")]
    NoKernel(String),
}

/// Checks `binary`, and returns a warning if it expects an argument block of another size.
pub(super) fn check(
    binary: &[u8],
    symbol: &str,
    arguments: &[Argument],
) -> Result<Option<String>, Defect> {
    if FileKind::parse(binary) != Ok(FileKind::Elf64) {
        return Err(Defect::Class);
    }
    let elf = ElfFile64::<LittleEndian>::parse(binary).map_err(Defect::Damaged)?;
    let machine = elf.elf_header().e_machine(LittleEndian).0;
    if machine != ASCEND_MACHINE {
        return Err(Defect::Machine(machine));
    }
    if elf.kind() != ObjectKind::Executable {
        return Err(Defect::Unlinked);
    }
    let is_kernel = |name: &String| {
        elf.symbols().any(|each| {
            each.name() == Ok(name)
                && each.kind() == SymbolKind::Text
                && each.is_global()
                && !each.is_undefined()
        })
    };
    let entry = [symbol.to_owned(), format!("{symbol}_mix_aic")]
        .into_iter()
        .find(is_kernel);
    let entry = entry.ok_or_else(|| Defect::NoKernel(symbol.to_owned()))?;

    let packed = argument_bytes(arguments);
    let aligned = packed.next_multiple_of(POINTER_BYTES);
    // The last of these allows for the debug pointer that some releases expect.
    let accepted = [packed, aligned, aligned + POINTER_BYTES];
    Ok(stated_argument_bytes(&elf, &entry).filter(|stated| !accepted.contains(stated)).map(|stated| {
        format!(
            "states an argument size of {stated} bytes, but its signature gives {aligned}; no card \
             has confirmed that these must agree, so check its results"
        )
    }))
}

fn argument_bytes(arguments: &[Argument]) -> usize {
    let sizes = arguments.iter().map(|argument| {
        if argument.is_pointer() {
            POINTER_BYTES
        } else {
            argument.scalar.size()
        }
    });
    sizes.fold(HIDDEN_BYTES, |end, size| end.next_multiple_of(size) + size) + GRID_BYTES
}

/// The symbol `ENTRY__` marks the entry's size in a section of sizes.
fn stated_argument_bytes(elf: &ElfFile64<'_, LittleEndian>, entry: &str) -> Option<usize> {
    let section = elf.section_by_name(ARGUMENT_SIZES)?;
    let marker = elf.symbol_by_name(&format!("{entry}__"))?;
    let offset = usize::try_from(marker.address().checked_sub(section.address())?).ok()?;
    let bytes = section.data().ok()?.get(offset..)?.first_chunk()?;
    Some(u32::from_le_bytes(*bytes) as usize)
}
