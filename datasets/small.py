"""NetworkX's small real graphs."""

import networkx as nx


def lesmis() -> nx.Graph:
    """Characters of Les Misérables, weighted by the chapters they share (Knuth)."""
    return nx.les_miserables_graph()


def karate() -> nx.Graph:
    """Friendships in a karate club (Zachary)."""
    return nx.karate_club_graph()


def florentine() -> nx.Graph:
    """Marriages between Florentine families (Breiger and Pattison)."""
    return nx.florentine_families_graph()


def davis() -> nx.Graph:
    """Southern women and the events they attended (Davis, Gardner and Gardner)."""
    return nx.davis_southern_women_graph()
