"""Talk to a published language model that runs on the reference's NumPy.

The program is the given finale of `language_model`, which students run on their own parts.
"""

from solution.language_model import main

if __name__ == "__main__":
    main()
