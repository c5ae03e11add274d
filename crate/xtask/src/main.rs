//! Runs wasm-bindgen as a library, so that Cargo.lock keeps it in step with the `wasm-bindgen` crate.

mod linked;
mod panics;

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, out_dir, names, panics] = arguments.as_slice() else {
        return Err(
            "usage: xtask <input.wasm> <out-dir> <keep-names|strip-names> <keep-panics|strip-panics>".into(),
        );
    };
    let mut module = std::fs::read(input)?;
    if panics == "strip-panics" {
        module = panics::strip(&module)?;
    }
    let mut output = Bindgen::new()
        .input_bytes("module", module)
        .out_name("module")
        .no_modules(true)?
        .omit_default_module_path(true)
        .typescript(true)
        .remove_name_section(names == "strip-names")
        .remove_producers_section(true)
        .generate_output()?;
    for section in ["linking", "reloc.CODE", "reloc.DATA"] {
        output.wasm_mut().customs.remove_raw(section);
    }
    output.emit(out_dir)?;
    Ok(())
}
