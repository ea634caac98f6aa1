"""Say what is to be learned, and start the learning."""

import streamlit as st

from pages.shared import state
from pages.shared.building import rules, variables
from pages.shared.building.draft import RESULT, TABLES, Draft, go_to
from pages.shared.charts import chart
from pages.shared.problems import guarded
from pages.shared.server import DISPATCHER
from pages.shared.text import md
from pages.shared.widgets import answer
from undercurrent.errors import InputError, Question
from undercurrent.figures.network import levels_figure
from undercurrent.rbn import sentences
from undercurrent.rbn.learning.adapting import outside_patients
from undercurrent.rbn.neighbourhood import MOST_DRAWN
from undercurrent.words import counted, listing
from undercurrent.workspace.jobs import Job

PARTS = {
    "Variables": variables.edit,
    "Add genes": variables.add_genes,
    "Survival": rules.survival,
    "Arrows": rules.arrows,
    "Outside cohort": rules.outside,
    "Name and settings": rules.settings,
    "Start again": rules.start_again,
}
MOST_CHOICES = 8


def show(draft: Draft) -> None:
    if not draft.tables:
        st.write("There are no tables yet.")
        st.button("Upload my tables", type="primary", on_click=go_to, args=(TABLES,))
        return
    try:
        _lead(draft)
    except Question as question:
        ask(draft, question)
    except InputError as error:
        st.warning(md(error), icon=":material/edit:")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        part = st.pills("Change", PARTS, key="build_part", persist_state="session")
        st.button("Undo", on_click=guarded(draft.edits.pop), disabled=not draft.edits)
    if part:
        with st.container(border=True):
            PARTS[part](draft)


def _lead(draft: Draft) -> None:
    if not draft.spec.variables:
        raise InputError("There is no variable yet. Add some under Variables or Add genes.")
    ready = draft.ready()
    rbn = ready.outline
    with st.container(horizontal=True, vertical_alignment="center"):
        size = sentences.size(rbn)
        answer(f"{size}, for {counted(len(ready.patients), 'patient')}.")
        st.button("Learn the network", type="primary", on_click=_learn, args=(draft,))
    if not draft.edits:
        _, changes = draft.adapted()
        st.caption(md(" ".join(["This is the template, fitted to your tables.", *changes])))
    if len(rbn.variables) <= MOST_DRAWN:
        chart(levels_figure(rbn, None), "outline")
        st.caption("The arrows shown are required. The rest will be learned.")
    if draft.outside:
        _, lacking = outside_patients(ready.spec, draft.merged(outside=True))
        st.caption(md(f"The outside cohort lacks: {listing(lacking, 30) or 'nothing'}."))


def ask(draft: Draft, question: Question) -> None:
    st.warning(md(question), icon=":material/help:")
    with st.container(horizontal=True):
        for value, meaning in list(question.choices.items())[:MOST_CHOICES]:
            st.button(md(meaning), on_click=guarded(draft.answer), args=(question.setting, value))


@guarded
def _learn(draft: Draft) -> None:
    ready, others = draft.ready(), None
    if draft.outside:
        others, _ = outside_patients(ready.spec, draft.merged(outside=True))
    saved = state.workspace().request_build(ready.spec, ready.patients, others)
    saved.folder.touch()
    DISPATCHER.submit(Job(saved))
    go_to(RESULT)
