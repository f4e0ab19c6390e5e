import numpy as np

import qa_lab as qa
from tests.helpers import Matcher, judged


def test_entropy_is_zero_for_sharp_attention_and_one_for_even():
    entropy = qa.attention_entropy(Matcher(), judged("red fox", "fox", "fox", question="fox red hen"))
    np.testing.assert_allclose(entropy.iloc[0], [0, 1 / 3], atol=1e-9)
