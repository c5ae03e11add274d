//! Runs wasm-bindgen as a library, so that Cargo.lock keeps it in step with the `wasm-bindgen` crate.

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
    let mut output = Bindgen::new()
        .input_path(input)
        .out_name("module")
        .no_modules(true)?
        .omit_default_module_path(true)
        .typescript(true)
        .remove_name_section(names == "strip-names")
        .remove_producers_section(true)
        .generate_output()?;
    if panics == "strip-panics" {
        panics::strip(output.wasm_mut());
    }
    output.emit(out_dir)?;
    Ok(())
}
