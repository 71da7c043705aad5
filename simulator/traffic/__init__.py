"""Other vehicles and pedestrians. One model moves them, and either simulator shows them."""
