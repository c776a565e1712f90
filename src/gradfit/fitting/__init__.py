"""From a call to a result: the request, the one policy, choosing a model, and many curves."""
