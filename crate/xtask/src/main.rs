//! Runs wasm-bindgen as a library, so that Cargo.lock keeps it in step with the `wasm-bindgen` crate.

mod linked;
mod panics;

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, out_dir, flags @ ..] = arguments.as_slice() else {
        return Err("usage: xtask <input.wasm> <out-dir> [--names] [--strip-panics] [--no-externref]".into());
    };
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    let mut module = std::fs::read(input)?;
    if has("--strip-panics") {
        module = panics::strip(&module)?;
    }
    // While the module lists this feature, each instance gets a table for JavaScript values, used or not.
    let feature = b"+\x0freference-types";
    if has("--no-externref")
        && let Some(at) = module.windows(feature.len()).rposition(|bytes| bytes == feature)
    {
        module[at] = b'-';
    }
    let mut output = Bindgen::new()
        .input_bytes("module", module)
        .out_name("module")
        .no_modules(true)?
        .omit_default_module_path(true)
        .typescript(true)
        .remove_name_section(!has("--names"))
        .remove_producers_section(true)
        .generate_output()?;
    for section in ["linking", "reloc.CODE", "reloc.DATA", "target_features"] {
        output.wasm_mut().customs.remove_raw(section);
    }
    // The hash that ends each import's name does not compress. `glue.mjs` drops it too.
    for import in output.wasm_mut().imports.iter_mut().filter(|import| import.name.starts_with("__wbg_")) {
        import.name.truncate(import.name.rfind('_').unwrap_or(import.name.len()));
    }
    output.emit(out_dir)?;
    Ok(())
}
