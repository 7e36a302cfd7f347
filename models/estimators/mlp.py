"""The hidden layers that the major and course MLPs share."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Array
from models.data.calendar import Calendar
from models.data.transcripts import Transcripts
from models.data.vocabulary import Vocabulary
from models.estimators.features import Features
from models.estimators.layers import sum_rows
from models.training.config import Network
from models.training.trainer import ACTIVATIONS


class Encoder(nn.Module):
    """The first layer adds up the weights of the inputs that are on, so its cost follows the transcript's length."""

    def __init__(self, config: Network, vocabulary: Vocabulary, calendar: Calendar) -> None:
        super().__init__()
        self.config, self.features = config, Features(vocabulary, calendar, config.use_grades)
        self.first = nn.Parameter(torch.randn(self.features.size, config.layers[0]).mul_(0.02))
        self.rest = nn.ModuleList(nn.Linear(wide, narrow) for wide, narrow in pairwise(config.layers))
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for width in config.layers if config.batch_norm)

    def forward(self, history: Transcripts, terms: Array) -> Tensor:
        config, first = self.config, self.first
        own = torch.embedding(first, torch.from_numpy(self.features.of_students(history, terms))).sum(1)
        if self.training:
            # Thinning transcripts by varying amounts teaches the network short ones as well as long ones.
            thinning = torch.rand(history.count).numpy() * config.thinning
            history = history.where(torch.rand(len(history)).numpy() >= thinning[history.student])
        index, offsets, values = self.features.of_rows(history)
        if self.training:
            kept = np.flatnonzero(torch.rand(len(index)).numpy() >= config.input_dropout)
            index, offsets, values = index[kept], kept.searchsorted(offsets), values[kept] / (1 - config.input_dropout)
        hidden = sum_rows(first, index, offsets, values) + own
        for depth in range(len(config.layers)):
            if depth:
                hidden = self.rest[depth - 1](hidden)
            if config.batch_norm:
                hidden = self.norms[depth](hidden)
            hidden = ACTIVATIONS[config.activation](hidden)
            if self.training:
                hidden = torch.dropout(hidden, config.dropout, True)
        return hidden
