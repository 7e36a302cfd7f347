"""A dense 4000-500-500-4000 network for MLServer. It takes course indices and returns ten, to keep its JSON small."""

import numpy as np
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse


class Dense(MLModel):
    async def load(self):
        rng = np.random.default_rng(0)
        self.layers = [rng.standard_normal(shape, np.float32) for shape in [(500, 4000), (500, 500), (4000, 500)]]
        return True

    async def predict(self, payload):
        values = np.zeros(4000, np.float32)
        values[NumpyCodec.decode_input(payload.inputs[0])] = 1
        for layer in self.layers[:-1]:
            values = np.maximum(layer @ values, 0)
        best = np.argpartition(-(self.layers[-1] @ values), 10)[:10]
        return InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("courses", best)])
