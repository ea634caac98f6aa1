"""What is the network under these assignments?"""

import networkx as nx
import streamlit as st

from pages.shared import address, look
from pages.shared.charts import chart
from pages.shared.networks import open_network, provenance, save_buttons
from pages.shared.text import md
from pages.shared.widgets import answer, one_of, steady
from undercurrent.figures.network import flattening_figure
from undercurrent.rbn import questions
from undercurrent.rbn.flattening import as_net, flatten, gained, is_present
from undercurrent.rbn.model import TOP, Net, Place
from undercurrent.rbn.network import Marginals
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.prediction import likeliest_value
from undercurrent.rbn.scenario import Scenario
from undercurrent.rbn.sentences import links
from undercurrent.words import percent

MOST_TOGGLES = 12  # of more, only those in the picture are shown

opened = open_network("Flattening")
rbn, network = opened.rbn, opened.network


def toggles() -> dict[str, str]:
    """Each starts at its likeliest value, given those before it."""
    assignment: dict[str, str] = {}
    shown = rbn.network_variables
    if len(shown) > MOST_TOGGLES:
        shown = opened.drawn.network_variables[-MOST_TOGGLES:] or shown[:MOST_TOGGLES]
    for name in rbn.network_variables:
        key, states = f"assign_{opened.key}_{name}", rbn.variables[name].states
        present = is_present(rbn, name, [TOP, *map(Place._make, assignment.items())])
        if (asked := address.arrived_with(f"set {name}")) in states:
            st.session_state[key] = asked
        if key not in st.session_state:
            st.session_state[key] = likeliest_value(network, name, assignment)
        if name in shown:
            settings = {"format_func": md, "disabled": not present, "size": "small"}
            one_of(st.segmented_control, md(name), states, key, **settings)
        if present:
            assignment[name] = st.session_state[key]
    address.hold(**{f"set {name}": value for name, value in assignment.items()})
    return assignment


def what_changed(now: Net, before: Net) -> str:
    differences = {"added": (now, before), "removed": (before, now)}
    parts = [
        f"{verb} {links(net, arrows, most=2)}"
        for verb, (net, other) in differences.items()
        if (arrows := gained(net, other))
    ]
    return f"That {', and '.join(parts)}." if parts else "That changed no arrow."


def what_moved(now: nx.DiGraph, marginals: Marginals, earlier: Marginals) -> str:
    moves = [
        (round(marginals[name][state] - earlier[name][state], 3), name, state)
        for name in now
        if name not in now.graph["assignment"]
        for state in rbn.variables[name].states
    ]
    rise, name, state = max(moves, default=(0, "", ""))
    if rise < 0.01:
        return "No chance moved by as much as 1%."
    was, became = percent(earlier[name][state]), percent(marginals[name][state])
    return f"The biggest change: {name} is {state} in {became} of cases, up from {was}."


with st.container(horizontal=True):
    assignment = toggles()
flattening = flatten(rbn, assignment)
marginals = network.query(assignment).marginals
seen = st.session_state.setdefault(f"flattenings_{opened.key}", [None, assignment])
if seen[1] != assignment:
    seen[:] = seen[1], assignment
before = None if seen[0] is None else as_net(rbn, flatten(rbn, seen[0]))

if before is not None:
    earlier = network.query(seen[0]).marginals
    changed = what_changed(as_net(rbn, flattening), before)
    sentence = md(f"{changed} {what_moved(flattening, marginals, earlier)}")
elif assignment:
    sentence = (
        "A flattening is the network for one kind of patient. Switch a value to see what changes."
    )
else:
    sentence = "Nothing lies beneath this network's variables, so it is its own flattening."
with steady():
    answer(sentence)
if rbn.about.outcome:
    now, since = Scenario(findings=assignment), Scenario(findings=seen[0] or assignment)
    st.markdown(md(questions.chance(network, now, Outcome.of(rbn), since)[0]))
chart(flattening_figure(opened.drawn, flattening, marginals, before), "flattening")
st.caption(
    "Bars show the chances for a patient known to have the chosen values. Solid arrows are "
    "causes: thick orange ones have just been added, and dotted orange ones removed. A dashed "
    "arrow runs from a dark variable down to every variable in the frame that it stands for."
)
if not look.is_presenting():
    with (popover := st.popover("Save this flattening", on_change="rerun")):
        if popover.open:
            save_buttons(network, assignment)
provenance(opened)
