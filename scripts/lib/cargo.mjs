// Which crates the tests and the lints cover.

/** Every crate and feature but the native example's `https`, which only turns on a dependency's slow TLS build. */
export const wholeWorkspace = ["--workspace", "--features", "ripieno/roles,ripieno/typescript"];

/** The crates that are not meant for wasm32. */
export const nativeOnly = ["xtask", "ripieno-native-example"];
