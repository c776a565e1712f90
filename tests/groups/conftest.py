import numpy as np
import pytest

DOSES = np.array([0, 0.1, 0.3, 1, 3, 10, 30, 100] * 2)


@pytest.fixture
def plate(random):
    """Synthetic: three drugs in duplicate."""
    ec50 = np.repeat([1.0, 2.5, 6.0], len(DOSES))
    dose = np.tile(DOSES, 3)
    response = 5 + 90 * dose**1.2 / (ec50**1.2 + dose**1.2) + random.normal(0, 3, len(dose))
    return {"drug": np.repeat(["A", "B", "C"], len(DOSES)), "dose": dose, "response": response}
