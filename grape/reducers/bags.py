from grape.reducers.combiner import Combiner as Bag  # noqa  # bridge
