from tests.benchmarks.learning import PEERS, cells, distance, ours


def test_the_skeleton_is_as_near_the_accepted_graph_as_the_peers():
    assert distance(ours(0)) <= min(distance(peer(cells())) for peer in PEERS.values())
