//! The container action and the native one offer the same inputs and outputs.

use crate::support::in_repository;

fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap()
}

/// The lines under a top-level key.
fn section<'a>(manifest: &'a str, key: &str) -> Vec<&'a str> {
    let (_, rest) = manifest.split_once(&format!("\n{key}:\n")).unwrap();
    rest.lines()
        .filter(|line| !line.is_empty())
        .take_while(|line| line.starts_with(' '))
        .collect()
}

fn name_on(line: &str) -> Option<&str> {
    line.strip_suffix(':').map(str::trim)
}

#[test]
fn the_native_action_takes_and_passes_on_every_input() {
    let (container, native) = (read("action.yml"), read("native/action.yml"));
    let inputs = section(&container, "inputs");
    assert_eq!(section(&native, "inputs"), inputs);
    let names = inputs.into_iter().filter_map(name_on);
    let expected = Vec::from_iter(names.map(|name| {
        let variable = name.to_uppercase().replace('-', "_");
        format!("INPUT_{variable}: ${{{{ inputs.{name} }}}}")
    }));
    let lines = native.lines().map(str::trim);
    let passed = Vec::from_iter(lines.filter(|line| line.starts_with("INPUT_")));
    assert_eq!(passed, expected);
}

#[test]
fn the_native_action_hands_back_every_output() {
    let (container, native) = (read("action.yml"), read("native/action.yml"));
    let mut expected = Vec::new();
    for output in section(&container, "outputs").chunks(2) {
        let name = name_on(output[0]).unwrap();
        expected.extend(output.iter().map(ToString::to_string));
        expected.push(format!(
            "    value: ${{{{ steps.flowpin.outputs.{name} }}}}"
        ));
    }
    let mut outputs = section(&native, "outputs");
    // The download can fail before flowpin starts.
    let status =
        "    value: ${{ steps.flowpin.outputs.exit-code || steps.download.outputs.exit-code }}";
    assert_eq!(outputs.remove(2), status);
    expected.remove(2);
    assert_eq!(outputs, expected);
}
