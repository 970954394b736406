//! Tests of a node that do not depend on its Pods. Each is run once for each node, and kept as a set.

use super::TestId;
use crate::Name;
use crate::cluster::{Interner, Node, NodeId, NodeSet, NodeState, Nodes, Table};
use crate::manifest::{Labels, NodeSelector, NodeTerm, Taint, Toleration};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Test {
    Present,
    Reachable,
    Uncordoned,
    /// These tolerate every taint that keeps Pods off.
    Tolerated(Vec<Toleration>),
    Tainted(Taint),
    Selected(Labels, Option<NodeSelector>),
    Term(NodeTerm),
    Named(Vec<Name>),
    Labelled(Name),
    All(Vec<TestId>),
}

#[derive(Clone, Debug)]
pub(super) struct NodeTests {
    tests: Interner<TestId, Test>,
    passing: Table<TestId, NodeSet>,
    pub present: TestId,
    pub reachable: TestId,
}

impl Default for NodeTests {
    fn default() -> Self {
        let mut passing = Table::default();
        let (present, reachable) = (passing.push(NodeSet::default()), passing.push(NodeSet::default()));
        Self { tests: [Test::Present, Test::Reachable].into_iter().collect(), passing, present, reachable }
    }
}

impl NodeTests {
    pub fn id(&mut self, test: Test, nodes: &Nodes) -> TestId {
        let (id, is_new) = self.tests.add(test);
        if is_new {
            self.passing.push(NodeSet::default());
            nodes.iter().for_each(|(node_id, node)| self.run(id, node_id, node));
        }
        id
    }

    #[inline]
    pub fn nodes(&self, test: TestId) -> &NodeSet {
        &self.passing[test]
    }

    pub fn refresh(&mut self, id: NodeId, node: &Node) {
        self.passing.ids().for_each(|test| self.run(test, id, node));
    }

    fn run(&mut self, test: TestId, id: NodeId, node: &Node) {
        let passes = match &self.tests[test] {
            Test::Present => node.state != NodeState::Absent,
            Test::Reachable => node.state == NodeState::Ready,
            Test::Uncordoned => !node.cordoned,
            Test::Tolerated(tolerations) => node.is_tolerated(tolerations, &["NoSchedule", "NoExecute"]),
            Test::Tainted(taint) => node.taints.contains(taint),
            Test::Selected(labels, affinity) => node.is_selected(labels, affinity.as_ref()),
            Test::Term(term) => term.matches(&node.name, &node.labels),
            Test::Named(names) => names.contains(&node.name),
            Test::Labelled(key) => node.labels.contains_key(key),
            Test::All(tests) => tests.iter().all(|&test| self.passing[test].contains(id)),
        };
        self.passing[test].set(id, passes);
    }
}
