"""What is likely, why, and what if we intervene?"""

from contextlib import suppress

import streamlit as st
from pydantic import ValidationError

from pages.shared import address, look
from pages.shared.asking import compare, control, explain, predict, score
from pages.shared.asking.controls import choose_outcome, edit_scenario
from pages.shared.asking.desk import Desk
from pages.shared.networks import open_network, provenance
from pages.shared.widgets import one_of
from undercurrent.rbn.scenario import Scenario

VIEWS = {
    "What is likely?": predict.show,
    "Why?": explain.show,
    "What if?": control.show,
    "Compare": compare.show,
    "Many patients": score.show,
}

if look.is_presenting():
    del VIEWS["Many patients"]
opened = open_network("Questions")
view = address.bind("question", "question", VIEWS, next(iter(VIEWS)))
with st.container(horizontal=True, vertical_alignment="center"):
    one_of(st.segmented_control, "Question", VIEWS, "question", label_visibility="collapsed")
    st.space("stretch")
    desk = Desk(opened, choose_outcome(opened))
    if (written := address.arrived_with("scenario")) is not None:
        with suppress(ValidationError):
            desk.adopt(Scenario.model_validate_json(written or "{}"))
    edit_scenario(desk)
scenario = desk.scenario.model_dump_json(exclude_defaults=True, exclude={"name"})
address.hold(scenario=scenario != "{}" and scenario)
VIEWS[view](desk)
provenance(opened)
