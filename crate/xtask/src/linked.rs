//! Where things are in a module that was linked with `--emit-relocs`, and what refers to what.

use std::ops::Range;

use wasmparser::{BinaryReaderError, ExternalKind, FunctionBody, KnownCustom, Linking, Parser, Payload};
use wasmparser::{RelocationEntry, RelocationType, SymbolInfo, TypeRef};

/// Some of the module's bytes.
pub type Span = Range<usize>;

#[derive(Default)]
pub struct Linked<'a> {
    /// Unset for an imported function.
    pub functions: Vec<Option<FunctionBody<'a>>>,
    pub exported: Vec<Span>,
    /// Every constant and static that has bytes. Strings may overlap.
    pub data: Vec<Span>,
    /// The position of each reference to a function or to data, and its target. Sorted by position.
    references: Vec<(usize, Span)>,
}

impl<'a> Linked<'a> {
    pub fn read(module: &'a [u8]) -> Result<Linked<'a>, BinaryReaderError> {
        let mut linked = Linked::default();
        let (mut sections, mut exports, mut segments, mut symbols) = (vec![], vec![], vec![], vec![]);
        for payload in Parser::new(0).parse_all(module) {
            let payload = payload?;
            sections.extend(payload.as_section().map(|(_, span)| span));
            match payload {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        linked.functions.extend(matches!(import?.ty, TypeRef::Func(_)).then_some(None));
                    }
                }
                Payload::ExportSection(section) => exports = section.into_iter().collect::<Result<_, _>>()?,
                Payload::CodeSectionEntry(body) => linked.functions.push(Some(body)),
                Payload::DataSection(section) => {
                    for segment in section {
                        segments.push(segment.map(|segment| segment.range.end - segment.data.len())?);
                    }
                }
                Payload::CustomSection(section) => match section.as_known() {
                    KnownCustom::Linking(linking) => {
                        for subsection in linking {
                            let Linking::SymbolTable(table) = subsection? else { continue };
                            for symbol in table {
                                symbols.push(linked.add_symbol(symbol?, &segments));
                            }
                        }
                    }
                    KnownCustom::Reloc(relocations) => {
                        let start = sections[relocations.section_index() as usize].start;
                        for entry in relocations.entries() {
                            let RelocationEntry { ty, offset, index, .. } = entry?;
                            // This kind's index is a type's, not a symbol's.
                            if ty != RelocationType::TypeIndexLeb {
                                let target = symbols[index as usize].clone();
                                linked.references.extend(target.map(|span| (start + offset as usize, span)));
                            }
                        }
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        let functions = exports.iter().filter(|export| export.kind == ExternalKind::Func);
        linked.exported = functions.filter_map(|export| linked.function(export.index)).collect();
        linked.references.sort_by_key(|(at, _)| *at);
        Ok(linked)
    }

    /// The references that lie in `span`.
    pub fn references_in(&self, span: &Span) -> &[(usize, Span)] {
        let before = |end| self.references.partition_point(|(at, _)| *at < end);
        &self.references[before(span.start)..before(span.end)]
    }

    fn function(&self, index: u32) -> Option<Span> {
        self.functions[index as usize].as_ref().map(FunctionBody::range)
    }

    fn add_symbol(&mut self, symbol: SymbolInfo<'_>, segments: &[usize]) -> Option<Span> {
        match symbol {
            SymbolInfo::Func { index, .. } => self.function(index),
            SymbolInfo::Data { symbol: Some(place), .. } => {
                // Zeroed statics come last, in a segment that is not written.
                let start = segments.get(place.index as usize)? + place.offset as usize;
                self.data.push(start..start + place.size as usize);
                self.data.last().cloned()
            }
            _ => None,
        }
    }
}
