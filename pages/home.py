"""What is this, and where do I start?"""

import streamlit as st

from pages.shared import address, libraries, look, tour
from undercurrent.examples import TRIAL_SCORES


def start(page: str, score: str | None = None, network: str | None = None) -> None:
    libraries.load()
    from pages.shared import networks
    from pages.shared.forecasting.fits import open_trial

    if score:
        open_trial(score)
    if network:
        networks.choose(network)
    address.switch_to(page)


with st.container(horizontal=True, vertical_alignment="center"):
    st.title("Undercurrent", anchor=False)
    st.button("Take the tour (5 minutes)", icon=":material/tour:", on_click=tour.go_to, args=(0,))
st.write("See what lies beneath clinical measurements.")

forecast, mechanisms = st.columns(2, border=True)
with forecast:
    st.subheader("Where is this patient heading?", anchor=False)
    st.write(
        "Scores jump about from visit to visit. Undercurrent finds the severity beneath them, "
        "and forecasts it for each patient, with honest uncertainty."
    )
    score = st.segmented_control(
        "Score in the simulated trial", TRIAL_SCORES, default="EASI", required=True
    )
    with st.container(horizontal=True):
        if st.button("Open the simulated trial", type="primary"):
            start("patients", score=score)
        if st.button("Upload my data"):
            address.switch_to("data")
with mechanisms:
    st.subheader("What mechanism is at work?", anchor=False)
    st.write(
        "A tumour's subtype stands for a whole network of genes. Undercurrent holds the clinic, "
        "the DNA damage response and gene expression in one model. Switch the subtype, and "
        "watch the network beneath it change."
    )
    with st.container(horizontal=True):
        if st.button("Open the breast cancer network", type="primary"):
            start("levels", network="tcga-breast")
        if st.button("Learn one from my tables"):
            address.switch_to("build")

libraries.load_once_drawn()
if not look.is_presenting():
    from pages.shared import saved_work

    saved_work.show()
