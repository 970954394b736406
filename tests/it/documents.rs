//! Files of any length are split into documents and items, each with its own line.

use quotasim::input::{for_each_document, read_text};
use serde_json::{Value, json};

use crate::support::{Sandbox, gzip, project};

fn read(content: impl AsRef<[u8]>) -> quotasim::Result<Vec<(usize, Value)>> {
    let (sandbox, mut documents) = (Sandbox::new(), Vec::new());
    for_each_document(&sandbox.write("file", content), |place, value| {
        documents.push((place.to_string().rsplit(':').next().unwrap().parse().unwrap(), value));
        Ok(())
    })?;
    Ok(documents)
}

#[test]
fn a_real_snapshot_is_the_same_in_yaml_and_json_and_each_item_has_its_line() {
    let items = |file: &str, start: &str| {
        let text = read_text(&project(file)).unwrap();
        let (lines, items): (Vec<_>, Vec<_>) = read(&text).unwrap().into_iter().unzip();
        assert!(
            lines.into_iter().eq((1..).zip(text.lines()).filter(|(_, line)| line.starts_with(start)).map(|it| it.0))
        );
        items
    };
    let json = items("tests/data/exports/snapshot.json.gz", "        {");
    assert_eq!(json.iter().filter(|item| item["kind"] == "Pod").count(), 69);
    assert!(json == items("tests/data/exports/snapshot.yaml.gz", "- "));
}

#[test]
fn long_files_keep_their_documents_anchors_and_lines() {
    let filler = "x".repeat(1000);
    let items: String = (0..200).map(|n| format!("  - n: {n}\n    text: |\n      - {filler}\n")).collect();
    let documents: String = (0..200).map(|n| format!("---\n# {filler}\nn: {n}\n")).collect();
    let text = format!("items:\n{items}kind: List\n{documents}---\nitems:\n  - &first {{n: -1}}\n{items}  - *first\n");
    let read_back = read(&text).unwrap();
    assert_eq!(read_back.len(), 602);
    assert_eq!((read_back[199].0, &read_back[199].1["text"]), (599, &json!(format!("- {filler}\n"))));
    assert_eq!([&read_back[399], &read_back[601]], [&(1202, json!({"n": 199})), &(1806, json!({"n": -1}))]);
    let error = read(text.replacen("n: 199\n", "n: 199: 1\n", 1)).unwrap_err().to_string();
    assert!(error.contains("file:599: invalid YAML"), "{error}");
}

#[test]
fn json_documents_follow_each_other_and_an_error_has_its_line() {
    let text = "{\"a\": 1}\n\n{\"items\": [\n{\"a\": 2}]} {\"items\": null}\n{\"a\":\n3}\n";
    assert_eq!(read(text).unwrap(), [(1, json!({"a": 1})), (4, json!({"a": 2})), (5, json!({"a": 3}))]);
    assert!(read(text.replace('3', "?")).unwrap_err().to_string().contains("file:6: invalid JSON"));
}

#[test]
fn a_file_that_unpacks_without_end_is_refused() {
    let member = gzip(&vec![b'x'; 1 << 20]);
    let sandbox = Sandbox::new();
    let mut text = quotasim::input::open(&sandbox.write("file", member.repeat(1000))).unwrap();
    assert!(std::io::copy(&mut text, &mut std::io::sink()).unwrap_err().to_string().contains("500 times its size"));
}

#[test]
fn only_a_list_is_split_and_an_empty_one_gives_nothing() {
    let object = json!({"kind": "Basket", "items": [1]});
    assert_eq!(read("kind: List\nitems:\n---\nkind: Basket\nitems: [1]\n").unwrap(), [(4, object)]);
}

#[test]
fn a_no_break_space_is_named_as_the_cause() {
    let error = read("a: 1\n---\nb:\u{a0}2\nc: 3\n").unwrap_err().to_string();
    assert!(error.contains("no-break space on line 3"), "{error}");
}
