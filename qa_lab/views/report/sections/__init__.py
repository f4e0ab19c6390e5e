"""The sections of a report. Each gives its findings in sentences, and the tables behind them."""
