"""Texts with digits, for the cleaning and the guards. The numbers are made up."""

PHONE_NUMBERS = [
    "Any one call 555-867-5309.",
    "Ring (555) 0199",
    "Ring 555/123/4567 now",
    "+420 601 123 456",
    "Volej 601 123 456, prosím",
    "Volej 601123456.",
    "Ring (020) 7946 0958",
    "Appelez 01.99.00.12.34",
    "Ring 030/1234567",
    "Ring 555-010-5000",
]
NO_PHONE_NUMBERS = [
    "In 1999, 603,550 men paid $1,000,000 at 10:30.",
    "Between 500-1000 people came, for $800-2500 a month.",
    "Sraz 12. 5. 2023 18:00 u nás, nebo 01.02.2024 18:00, nebo 05/06/24 1030",
    "In 1914-1918 (1939-1945) men died, as in 476-1453.",
    "It is 125 000 000 km, or 1 234 567 890 m, or 250000000 yards.",
    "We won 25-21 25-19 25-23 on 2024-05-12.",
    "It ended in 1999. 2000 was better by 0.000123456789.",
]
