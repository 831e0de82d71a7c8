//! A run as a Mermaid flowchart.

use crate::RunView;

const STYLES: &str = "  classDef done fill:#d3f2d9,stroke:#1a7f37,color:#000
  classDef failed fill:#ffd9d6,stroke:#cf222e,color:#000
  classDef waiting fill:#fff1c2,stroke:#9a6700,color:#000
  classDef running fill:#d6ebff,stroke:#0969da,color:#000
  classDef skipped fill:#eee,stroke:#888,color:#555,stroke-dasharray:4
  classDef pending fill:#fff,stroke:#888,color:#555
";

/// Names appear only inside quotes, since one such as `end` is a keyword.
pub fn export(view: &RunView) -> String {
    let mut chart = "flowchart TD\n".to_owned();
    for (name, node) in view.in_order() {
        let (id, kind, state) = (node.position, &node.kind, node.state);
        let (open, close) = match kind.as_str() {
            "approval" | "ask" => ("{", "}"),
            "effect" | "commit" => ("[[", "]]"),
            "join" => ("([", "])"),
            _ => ("[", "]"),
        };
        let took = node.took().map(|took| format!(", {took}")).unwrap_or_default();
        chart += &format!("  n{id}{open}\"{name}<br/>{kind}, {state}{took}\"{close}:::{state}\n");
        chart.extend(
            node.after.iter().map(|earlier| format!("  n{} --> n{id}\n", view.nodes[earlier].position)),
        );
    }
    chart + STYLES
}
